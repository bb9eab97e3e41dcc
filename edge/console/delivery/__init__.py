"""The console's end of MQTT: what arrives from the desks, and what goes back to them."""
