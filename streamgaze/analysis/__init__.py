"""Files through the engine to tables."""
