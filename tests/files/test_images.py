import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from program import echo, infer, npy, refusal, seen, write

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 20, 4), np.uint8)
RGBA = Image.fromarray(PIXELS)
RGB = RGBA.convert("RGB")
ANY_SIZE = "uint8[h, w, 3] x"


def saved(image: Image.Image, name: str = "a.png", **options: object) -> str:
    image.save(name, **options)
    return name


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB"])
def test_png_of_each_kind(mode: str) -> None:
    image = RGB.convert(mode)
    [got], _ = seen(ANY_SIZE, saved(image))
    np.testing.assert_array_equal(got, image.convert("RGB"))


def test_sixteen_bits_are_kept() -> None:
    deep = np.array([[0, 1, 258, 65535]], np.uint16)
    [got], _ = seen("float[n, 1, h, w] x", saved(Image.fromarray(deep)))
    np.testing.assert_allclose(got[0, 0] * 65535, deep, atol=0.01)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_of_each_kind(mode: str, progressive: bool) -> None:
    [got], _ = seen(ANY_SIZE, saved(RGB.convert(mode), "a.JPG", progressive=progressive))
    np.testing.assert_allclose(got, Image.open("a.JPG").convert("RGB"), atol=1)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_it_upright(name: str, orientation: int) -> None:
    exif = Image.Exif()
    exif[0x0112] = orientation
    [got], notes = seen(ANY_SIZE, saved(RGB, name, exif=exif))
    np.testing.assert_array_equal(got, ImageOps.exif_transpose(Image.open(name)))
    assert ("upright" in notes) == (orientation > 1)


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_alpha_is_kept_or_laid_over_white(mode: str) -> None:
    rgba = RGBA.convert(mode).convert("RGBA")
    [kept], _ = seen("uint8[h, w, 4] x", saved(RGBA.convert(mode)))
    np.testing.assert_array_equal(kept, rgba)
    [flat], notes = seen(ANY_SIZE, "a.png")
    white = Image.new("RGBA", RGBA.size, "white")
    np.testing.assert_allclose(flat, Image.alpha_composite(white, rgba).convert("RGB"), atol=1)
    assert "over white" in notes


@pytest.mark.parametrize(
    ("shape", "want"),
    [
        ("1, 3, 12, 20", np.array(RGB).transpose(2, 0, 1)[None]),
        ("n, channels, h, w", np.array(RGB).transpose(2, 0, 1)[None]),
        ("n, h, w, 3", np.array(RGB)[None]),
        ("3, h, w", np.array(RGB).transpose(2, 0, 1)),
        ("n, 12, 20, 1", np.array(RGB.convert("L"))[None, ..., None]),
        ("n, 12, 20", np.array(RGB.convert("L"))[None]),
        ("12, 20", np.array(RGB.convert("L"))),
    ],
)
def test_the_layout_is_the_models(shape: str, want: np.ndarray) -> None:
    [got], _ = seen(f"float[{shape}] x", saved(RGB))
    np.testing.assert_allclose(got, (want / 255).astype(np.float32), atol=0.51 / 255, strict=True)


@pytest.mark.parametrize(
    ("shape", "options", "size", "box"),
    [
        ("5, 7", [], (7, 5), None),
        ("30, 33", [], (33, 30), None),
        ("6, w", [], (10, 6), None),
        ("h, w", ["--dim", "w=10"], (10, 6), None),
        ("h, w", ["--shape", "x=5x7x3"], (7, 5), None),
        ("8, 8", ["--crop"], (8, 8), (4, 0, 16, 12)),
    ],
)
def test_resizing_is_pillows(
    shape: str, options: list[str], size: tuple[int, int], box: tuple[int, ...] | None
) -> None:
    [got], notes = seen(f"float[{shape}, 3] x", saved(RGB), "--normalize", "bytes", *options)
    want = [band.convert("F").resize(size, Image.BILINEAR, box) for band in RGB.split()]
    np.testing.assert_allclose(got, np.dstack(want), atol=1e-3)
    assert f"to {size[0]}x{size[1]} pixels" in notes


@pytest.mark.parametrize(
    ("how", "mean", "deviation"),
    [
        ("imagenet", [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ("signed", 0.5, 0.5),
        ("0.1,0.2,0.3/2", [0.1, 0.2, 0.3], 2),
    ],
)
def test_normalizing_and_undoing_it(how: str, mean: object, deviation: object) -> None:
    options = ["--normalize", how, "--bgr"]
    [got], _ = seen("float[h, w, 3] x", saved(RGB), *options)
    np.testing.assert_allclose(got[..., ::-1], (np.array(RGB) / 255 - mean) / deviation, atol=1e-5)
    infer(
        "run", echo("float[1, 3, h, w] x"), "--input", "a.png", "--save-outputs", "b.png", *options
    )
    np.testing.assert_array_equal(Image.open("b.png"), RGB)


def test_saving_a_jpeg() -> None:
    infer("run", echo(ANY_SIZE), "--input", saved(RGB), "--save-outputs", "b.jpg")
    want = Image.open(saved(RGB, "c.jpg", quality=95, subsampling=0))
    np.testing.assert_allclose(np.array(Image.open("b.jpg"), int), want, atol=2)


def test_an_image_goes_to_the_input_that_suits_it() -> None:
    [_, image], _ = seen(["int64[n, length] ids", ANY_SIZE], saved(RGB))
    np.testing.assert_array_equal(image, RGB)


def test_the_top_classes_have_the_labels_of_a_file() -> None:
    models = Path(__file__).parents[2] / "models"
    digit = Image.fromarray((np.load(models / "digit.npy")[0, 0] * 255).astype(np.uint8))
    labels = write(
        "labels.txt", "\ufeff" + "".join(f"no. {n}, said\r\n" for n in range(10)) + "\r\n"
    )
    run = ["run", str(models / "digits.onnx"), "--input", saved(digit), "--labels", labels]
    [_, top, _] = infer(*run, "--top", "2").stdout.splitlines()
    assert top.split()[:5] == ["top", "[3]", "no.", "3,", "said"]
    write(labels, "a\nb\nc\n")
    assert "has 3 labels" in infer(*run, status=1).stderr


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_truncated_file_is_refused(name: str) -> None:
    whole = Path(saved(RGB, name)).read_bytes()
    for length in (0, 3, 30, len(whole) // 2, len(whole) - 20):
        assert f'cannot read "{name}"' in refusal(ANY_SIZE, write(name, whole[:length]))


def test_too_many_pixels_are_refused() -> None:
    png = Path(saved(RGB)).read_bytes()
    header = b"IHDR" + struct.pack(">II", 20000, 20000) + png[24:29]
    write("a.png", png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    jpeg = Path(saved(RGB, "a.jpg")).read_bytes()
    write("a.jpg", jpeg.replace(struct.pack(">HH", 12, 20), struct.pack(">HH", 20000, 20000), 1))
    for name in ("a.png", "a.jpg"):
        assert "20000x20000 pixels, and the limit" in refusal(ANY_SIZE, name)
    assert "cannot be resized" in refusal(ANY_SIZE, saved(RGB), "--dim", "h=1000000")


def test_other_refusals() -> None:
    assert "neither a PNG nor a JPEG" in refusal(ANY_SIZE, write("a.png", "<html>"))
    assert "not an image" in refusal("float[n, 784] x", saved(RGB))
    assert "takes integers" in refusal(ANY_SIZE, "a.png", "--normalize", "imagenet")
    assert "is grey" in refusal("float[1, h, w] x", "a.png", "--normalize", "imagenet")
    assert "MEAN/DEVIATION" in infer("run", "model.onnx", "--normalize", "1/0", status=2).stderr
    save = ["--save-outputs", "b.png"]
    assert "NaN" in refusal("double[h, w] x", npy(np.full((2, 2), np.nan)), *save)
    assert "not one image" in refusal("double[2, 3, h, w] x", npy(np.ones((2, 3, 5, 5))), *save)
    assert not list(Path().glob("b.png*"))
