"""Running many checks: worker processes, the cache of cases, and saving."""
