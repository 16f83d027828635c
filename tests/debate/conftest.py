from runs import go, server  # noqa: F401
