"""The server, on a local cluster, through the stock client."""

import gzip
import http.client
import json
import os
import signal
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import infer
import infer.ray
import numpy as np
import pytest
import ray.serve
import tritonclient.http as triton
from graphs import model_bytes
from tritonclient.utils import InferenceServerException

ADDRESS = "127.0.0.1:8000"
LIMIT = 1 << 16
INFER = "/v2/models/squares/infer"
# Inputs with which `act` fails, takes too long, or kills its process once.
FAIL, STALL, DIE = -1, -2, -3


@pytest.fixture(scope="module", autouse=True)
def server(cluster: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    killed = tmp_path_factory.mktemp("server") / "killed"

    def act(x: np.ndarray) -> np.ndarray:
        if FAIL in x:
            raise ValueError("as asked")
        if STALL in x:
            time.sleep(3)
        if DIE in x and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return x

    ports = [infer.Port("x", np.int64, ["n", 2])]
    infer.ray.serve(
        model_bytes(
            "g (int64[n, 2] x) => (int64[n, 2] y, int64[n, 2] z) { z = my.Act(x) y = Mul(z, z) }"
        ),
        name="squares",
        cpus=3,
        max_batch_size=4,
        batch_wait=0.3,
        max_request_bytes=LIMIT,
        timeout=2.5,
        custom_operators=[infer.CustomOperator("my", "Act", act, inputs=ports, outputs=ports)],
    )
    yield
    ray.serve.shutdown()


def ask(*rows: list[int], binary: bool = True, **options: object) -> triton.InferResult:
    x = np.array(rows)
    with triton.InferenceServerClient(ADDRESS) as client:
        tensor = triton.InferInput("x", x.shape, "INT64").set_data_from_numpy(x, binary)
        return client.infer("squares", [tensor], **options)


def post(body: object, headers: dict[str, str] | None = None, path: str = INFER) -> int:
    connection = http.client.HTTPConnection(ADDRESS, timeout=60)
    connection.request("POST", path, body, headers or {})
    with connection.getresponse() as response:
        return response.status


def test_it_listens_on_one_loopback_address() -> None:
    # A server on every address would take this connection too.
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", 8000))


def test_it_tells_of_itself_and_the_model() -> None:
    with triton.InferenceServerClient(ADDRESS) as client:
        assert client.is_server_live()
        assert client.is_server_ready()
        assert client.get_server_metadata()["version"] == infer.__version__
        asked = [("squares", ""), ("squares", "1"), ("squares", "2"), ("cubes", "")]
        assert [client.is_model_ready(*model) for model in asked] == [True, True, False, False]
        metadata = client.get_model_metadata("squares")
    assert metadata["inputs"] == [{"name": "x", "datatype": "INT64", "shape": [-1, 2]}]
    assert [output["name"] for output in metadata["outputs"]] == ["y", "z"]
    assert "3 threads" in metadata["parameters"]["device"]


def test_it_answers_in_binary_or_json() -> None:
    for compression in (None, "gzip", "deflate"):
        result = ask([2, 3], request_compression_algorithm=compression)
        assert (result.as_numpy("y").tolist(), result.as_numpy("z").tolist()) == (
            [[4, 9]],
            [[2, 3]],
        )
    wanted = [triton.InferRequestedOutput("y", binary_data=False)]
    response = ask(
        [2, 3], binary=False, outputs=wanted, request_id="7", model_version="1"
    ).get_response()
    assert (response["id"], response["model_name"]) == ("7", "squares")
    assert response["outputs"] == [
        {"name": "y", "datatype": "INT64", "shape": [1, 2], "data": [4, 9]}
    ]


def test_requests_are_batched_and_each_gets_its_own_rows() -> None:
    with ThreadPoolExecutor(12) as pool:
        results = list(pool.map(lambda n: ask(*[[n, 1]] * n), range(1, 25)))
    for n, result in enumerate(results, 1):
        assert result.as_numpy("y").tolist() == [[n * n, 1]] * n
    assert 1 < max(r.get_response()["parameters"]["requests_in_run"] for r in results) <= 4


def test_a_failure_reaches_only_its_own_request() -> None:
    with ThreadPoolExecutor(4) as pool:
        bad, *good = (pool.submit(ask, [n, 0]) for n in (FAIL, 1, 2, 3))
    assert [result.result().as_numpy("y")[0, 0] for result in good] == [1, 4, 9]
    with pytest.raises(InferenceServerException, match=r"(?s)\[400\].*as asked"):
        bad.result()
    with pytest.raises(InferenceServerException, match=r"\[400\].*the model declares n x 2"):
        ask([1, 2, 3])
    with pytest.raises(InferenceServerException, match=r"\[504\].*timeout"):
        ask([STALL, 0])


def test_the_size_limit_holds_however_a_request_is_sent() -> None:
    request = {"inputs": [{"name": "x", "datatype": "INT64", "shape": [1, 2], "data": [[1, 2]]}]}
    largest, zipped = json.dumps(request).encode().ljust(LIMIT), {"Content-Encoding": "gzip"}
    for body, status in [(largest, 200), (largest + b" ", 413)]:
        assert post(body) == status
        assert post(iter([body[:100], body[100:]])) == status
        assert post(gzip.compress(body), zipped) == status
    with pytest.raises(InferenceServerException, match=r"\[413\].*limit of 65536"):
        ask(*[[1, 2]] * LIMIT)

    assert post(gzip.compress(largest)[:-9], zipped) == 400
    assert post(largest, zipped) == 400
    assert post(largest, {"Content-Encoding": "br"}) == 415
    assert post(largest, path="/v2/models/squares/train") == 404


def test_a_second_model_shares_the_port_within_limits_of_its_own() -> None:
    source = model_bytes("""g (int64[1] x) => (float[1] y) <float one = {1}> {
        ones = Expand(one, x) slow = my.Slow(ones) y = ReduceMax(slow) }""")
    slow = infer.CustomOperator("my", "Slow", lambda x: time.sleep(0.2) or x)
    options = {"custom_operators": [slow], "memory_limit": 1 << 20, "max_queued_requests": 1}
    ray.serve.run(infer.ray.deployment(source, **options), name="second", route_prefix="/second")

    def status(size: int) -> int:
        body = {"inputs": [{"name": "x", "datatype": "INT64", "shape": [1], "data": [size]}]}
        return post(json.dumps(body), path="/second/v2/models/model/infer")

    assert (status(5), status(1 << 20)) == (200, 413)
    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(status, [5] * 16)) == {200, 503}


def test_a_killed_replica_fails_its_requests_and_comes_back() -> None:
    def until_answered(n: int) -> tuple[int, int]:
        for failures in range(5):
            try:
                return ask([n, 0]).as_numpy("y")[0, 0], failures
            except InferenceServerException as error:
                assert error.status() == "500"
                time.sleep(1)
        raise AssertionError("the server did not come back")

    numbers = [*range(6), DIE, *range(6, 12)]
    with ThreadPoolExecutor(4) as pool:
        squares, failures = zip(*pool.map(until_answered, numbers), strict=True)
    assert list(squares) == [n * n for n in numbers]
    assert failures[numbers.index(DIE)] > 0
