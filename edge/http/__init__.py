"""The HTTP API of a desk. It needs `inkgate[http]`, and is imported only where `[http]` is configured."""
