import pytest
from support.playing import BETTER, PLAIN, Player, route

import evalnb


@pytest.fixture
def player(ws, endpoint):
    endpoint.reply = route
    ws.create_dataset("tickets", evalnb.sample_file())
    ws.save_model("default", model="router", base_url=endpoint.url, prices=[1, 2])
    return Player(ws.panel())


@pytest.fixture
def pair(player):
    player.run("A", PLAIN)
    player.click("A", "Duplicate")
    player.run("B", BETTER)
    return player
