"""Job files: TOML that builds the same objects as a Python user does."""

from sasweave.jobs.loader import Job, load_job

__all__ = ["Job", "load_job"]
