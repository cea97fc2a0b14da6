"""What the DAGs are made of, and a one-machine Airflow to run them."""

QUEUES = ("cpu", "gpu")


def pool_of(queue: str) -> str:
    """A pool as large as the queue's workers have slots keeps waiting tasks from timing out."""
    return f"motionmill_{queue}"
