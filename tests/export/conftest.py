from tests.device.standins.fixtures import *  # noqa: F403
