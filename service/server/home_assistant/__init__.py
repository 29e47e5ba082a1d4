"""Wake words over the Wyoming protocol, as Home Assistant and its satellites ask for them."""
