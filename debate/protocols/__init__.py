"""The ways of holding a meeting. Each is a `DebateProtocol` in a folder of its own, listed in `registry`."""
