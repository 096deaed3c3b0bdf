"""The module as one part of a program: signals, threads, forks, pickles and other libraries."""

import copy
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import infer
import numpy as np
import pytest
from graphs import ENDLESS, MODELS, assert_close, context_for, floats, model_bytes

PRODUCT = "g (float[n, n] x) => (float[n, n] y) { y = MatMul(x, x) }"
RANDOM = "g () => (float[8] y) { y = RandomNormal <shape = [8]> () }"
CUSTOM = "g (float[n] x) => (float[n] y) { y = my.Op(x) }"


@contextmanager
def repeated_interrupts(handler: Callable[..., object]) -> Iterator[None]:
    """Sends this process SIGINT every few milliseconds, from a thread that needs the GIL."""
    done = threading.Event()

    def send() -> None:
        while not done.wait(0.02):
            os.kill(os.getpid(), signal.SIGINT)

    sender = threading.Thread(target=send)
    before = signal.signal(signal.SIGINT, handler)
    sender.start()
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        done.set()
        sender.join()
        signal.signal(signal.SIGINT, before)


def interrupt_once(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    "call",
    [
        lambda model: infer.Context(model).run({"x": 1.0}),
        lambda model: infer.profile(model, {"x": 1.0}),
        lambda model: infer.compare(model, {"x": 1.0}),
    ],
)
def test_ctrl_c_ends_an_endless_call(call: Callable[[infer.Model], object]) -> None:
    model = infer.Model(model_bytes(ENDLESS))
    with pytest.raises(KeyboardInterrupt), repeated_interrupts(interrupt_once):
        call(model)


def test_a_run_goes_on_past_a_handler_that_returns() -> None:
    context, calls = context_for(ENDLESS), []

    def count(*_: object) -> None:
        calls.append(None)
        if len(calls) >= 3:
            context.cancel()

    with pytest.raises(infer.CancelledError, match="cancelled"), repeated_interrupts(count):
        context.run({"x": 1.0})
    assert len(calls) >= 3


def test_a_handler_cannot_run_a_model_inside_a_run() -> None:
    endless, other = context_for(ENDLESS), context_for(RANDOM)

    def run_other(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        other.run({})
        signal.signal(signal.SIGINT, run_other)

    with pytest.raises(infer.Error, match="signal handler"), repeated_interrupts(run_other):
        endless.run({"x": 1.0})
    assert other.run({})["y"].shape == (8,)


def test_ctrl_c_in_a_custom_operator_stays_what_it_is() -> None:
    operator = infer.CustomOperator("my", "Op", lambda _: signal.default_int_handler(2, None))
    with pytest.raises(KeyboardInterrupt):
        context_for(CUSTOM, custom_operators=[operator]).run({"x": [1]})


def test_python_exits_while_a_daemon_thread_runs_a_model() -> None:
    program = f"""if True:
        import infer, threading
        context, has_run = infer.Context(infer.Model({model_bytes(RANDOM)})), threading.Event()
        def work():
            while context.run({{}}):
                has_run.set()
        threading.Thread(target=work, daemon=True).start()
        has_run.wait()"""
    subprocess.run([sys.executable, "-c", program], check=True)


def in_forked_child(work: Callable[[], object]) -> object:
    forks = multiprocessing.get_context("fork")
    receiver, sender = forks.Pipe(duplex=False)
    child = forks.Process(target=lambda: sender.send(work()), daemon=True)
    child.start()
    assert receiver.poll(60)
    return receiver.recv()


def test_a_forked_child_runs_on_threads_of_its_own() -> None:
    context = context_for(PRODUCT, threads=2)

    def run(size: int) -> tuple[float, int]:
        y = context.run({"x": np.ones((size, size), np.float32)})["y"]
        return y.min(), len(list(Path("/proc/self/task").iterdir()))

    assert run(300)[0] == 300
    assert in_forked_child(lambda: (run(300), run(400))) == ((300, 2), (400, 2))
    assert run(500)[0] == 500


def test_forked_children_draw_different_numbers() -> None:
    model = infer.Model(model_bytes(RANDOM))

    def draw() -> list[float]:
        return infer.Context(model).run({})["y"].tolist()

    draw()
    assert in_forked_child(draw) != in_forked_child(draw)


def test_a_model_pickles_as_its_path_and_options(tmp_path: Path) -> None:
    with chdir(MODELS):
        pickled = pickle.dumps(infer.Model("digits.onnx", threads=3, memory_limit=1 << 22))
    assert len(pickled) < 1000
    with chdir(tmp_path):
        model = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert "3 threads" in model.device
    assert (
        infer.Context(model).run({"image": np.load(MODELS / "digit.npy")})["probabilities"].argmax()
        == 3
    )


def test_a_model_pickles_with_its_bytes_and_operators() -> None:
    ports = [infer.Port("x", np.float32, ["n"])]
    operator = infer.CustomOperator("my", "Op", np.negative, inputs=ports, outputs=ports)
    context = context_for(CUSTOM, custom_operators=[operator], cache_limit=None)
    assert_close(pickle.loads(pickle.dumps(context)).run({"x": [1]})["y"], [-1])
    with pytest.raises(TypeError, match="can be pickled"):
        pickle.dumps(infer.Model(memoryview(model_bytes(PRODUCT))))


def test_a_context_pickles_with_its_state_and_seed() -> None:
    context = context_for("""g (float[1] x, float[n] past) => (float[1] y, float[m] all) {
        all = Concat <axis = 0> (past, x) y = ReduceSum(all) }""")
    context.keep_state([infer.StateLink("all", "past")])
    assert_close(copy.deepcopy(context).run({"x": [7]})["y"], [7])
    context.run({"x": [1]})
    twin = pickle.loads(pickle.dumps(context))
    assert_close(twin.run({"x": [2]})["y"], [3])
    assert (context.state_length(), twin.state_length()) == (1, 2)

    seeded = infer.Context(infer.Model(model_bytes(RANDOM)), seed=4)
    assert_close(pickle.loads(pickle.dumps(seeded)).run({})["y"], seeded.run({})["y"])


def test_ports_and_errors_pickle() -> None:
    text = "g (seq(map(string, double)) x) => (seq(map(string, double)) y) { y = Identity(x) }"
    [port] = infer.Model(model_bytes(text)).inputs
    assert repr(pickle.loads(pickle.dumps(port))) == repr(port)
    error = pickle.loads(pickle.dumps(infer.UnsupportedError("why")))
    assert (type(error), error.args) == (infer.UnsupportedError, ("why",))
    assert type(error).__module__ == "infer"


class OnlyDlpack:
    """A tensor of some other library."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def __dlpack__(self, **options: object) -> object:
        return self.array.__dlpack__(**options)


def test_dlpack_goes_in_and_out_without_copies() -> None:
    x, y = floats([[1, 2], [3, 4]]), np.zeros((2, 2), np.float32)
    references = sys.getrefcount(x)
    context = context_for(PRODUCT)
    for view in (x, x.T, x[::-1], np.broadcast_to(x[0], (2, 2)), x[:0, :0]):
        assert_close(context.run({"x": OnlyDlpack(view)})["y"], view @ view)
    del view
    assert sys.getrefcount(x) == references

    context.run({"x": x}, into={"y": OnlyDlpack(y)})
    assert_close(y, x @ x)
    output = context.run({"x": x})["y"]
    assert np.shares_memory(np.from_dlpack(output), output)
    with pytest.raises(infer.Error, match="writable"):
        context.run({"x": x}, into={"y": OnlyDlpack(np.broadcast_to(y, (2, 2)))})


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDlpack])
def test_an_input_is_read_where_it_lies(wrap: Callable[[np.ndarray], object]) -> None:
    x = np.ones(1 << 20, np.float32)
    context = context_for(
        "g (float[n] x) => (float[1] y) { y = ReduceMax(x) }", memory_limit=x.nbytes // 4
    )
    assert_close(context.run({"x": wrap(x)})["y"], [1])
    # Only a copy could fail to overlap.
    with pytest.raises(infer.Error, match="overlaps"):
        context.run({"x": wrap(x)}, into={"y": x[:1]})


def test_the_package_holds_the_command() -> None:
    def run(*arguments: object) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "infer", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    result = run("run", MODELS / "digits.onnx", "--input", MODELS / "digit.npy")
    assert (result.returncode, "probabilities" in result.stdout) == (0, True)
    assert run("no-such-command").returncode == 2
