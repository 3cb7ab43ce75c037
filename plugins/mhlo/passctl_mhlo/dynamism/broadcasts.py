"""CHLO broadcasts on dynamic shapes."""
