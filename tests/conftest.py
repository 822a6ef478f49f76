"""Here, because pytest looks no deeper before it reads its options."""


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="the whole soak, and many more seeds")
