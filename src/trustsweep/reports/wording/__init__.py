"""Puts a snapshot into words for a reader who has never heard of a probe or a lineage. All pure."""
