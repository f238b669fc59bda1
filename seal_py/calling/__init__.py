"""The engine that variant callers share. A model configures it: see native/engine.h."""
