import pytest
from helpers import people

import svmserve


@pytest.fixture(scope="session")
def model():
    return svmserve.train(people(), kernel="linear", C=1).model


@pytest.fixture(params=["folder", "s3"])
def location(request, store):
    """An empty store on each backend."""
    if request.param == "folder":
        return str(store)
    return f"s3://{request.getfixturevalue('bucket')}/team/models"
