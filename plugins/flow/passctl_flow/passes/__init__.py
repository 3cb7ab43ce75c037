"""The passes that form, merge and outline dispatch regions."""
