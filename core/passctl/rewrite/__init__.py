"""Rules and the drivers that apply them."""
