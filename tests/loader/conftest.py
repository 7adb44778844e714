from loader.fixtures import *  # noqa: F403
