from contextlib import closing

import pytest
import s3fs

from tests.cluster.servers import Servers


@pytest.fixture(scope="module")
def servers():
    with closing(Servers()) as started:
        yield started


@pytest.fixture(scope="module")
def s3_variables(servers):
    """Also set in this process, as a user would set them."""
    variables = servers.s3()
    with pytest.MonkeyPatch.context() as environment:
        for name, value in variables.items():
            environment.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        yield variables
