import time

import pytest

from spiralwatch.pipeline.reading import read_all


class Echo:
    def read(self, texts):
        time.sleep(0.001)  # as the model does, it lets other threads run
        return [int(text) for text in texts]


def test_readings_come_back_in_the_order_of_their_texts():
    assert read_all(Echo(), [str(n) for n in range(100)]) == list(range(100))


@pytest.mark.parametrize("position", range(4))
def test_a_failure_on_any_thread_reaches_the_caller(position):
    with pytest.raises(ValueError, match="bad"):
        read_all(Echo(), [*["1"] * position, "bad", *["1"] * 20])
