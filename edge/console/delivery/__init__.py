"""The console's end of MQTT: what arrives from the desks, and what goes back to them.

`hub` holds the connection. It gives what arrives to `inbox`, and `streams` works out the receipts. `site_feed` keeps
the desks' people and forms up to date, and all that goes to a desk passes through `sender`.
"""
