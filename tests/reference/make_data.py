"""Save one small data set in every way that users do, with NumPy, h5py and Pillow.

usage: make_data.py FOLDER
Each entry of FOLDER/grey and FOLDER/colour must load as grey.npz and colour.npz do.
"""

import gzip
import struct
import sys
from pathlib import Path

import h5py
import numpy as np
from PIL import Image, ImageOps

NAMES = np.array(["cat", "dog", "émeu"])
ROOT = Path(sys.argv[1])


def smooth_images(count, height, width, channels):
    coarse = np.random.default_rng(channels).integers(0, 256, (count, 3, 3, 3), np.uint8)
    images = [Image.fromarray(c).resize((width, height), Image.BILINEAR) for c in coarse]
    x = np.stack(images)[..., :channels].copy()
    x[0, 0, :2] = [[0], [255]]
    return x


def fresh(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def save_arrays(folder, x, y):
    flat = x.reshape(len(x), -1)
    variants = {
        "unit_floats": dict(x=x / 255, y=y),
        "half_floats": dict(x=(x / 255).astype(np.float16), y=y.astype(np.float32)),
        "floats_to_255": dict(images=x.astype(np.float32), labels=y[:, None]),
        "signed_floats": dict(x=x.astype(np.float32) / 127.5 - 1, y=y[None]),
        "one_hot": dict(x=x, y=np.eye(3)[y]),
        "bool_one_hot": dict(x=x.astype(np.int64), y=np.eye(3, dtype=bool)[y]),
        "string_labels": dict(x=x, y=NAMES[y]),
        "byte_labels": dict(x=x, y=np.char.encode(NAMES[y], "utf-8")),
        "channels_first": dict(x=x.transpose(0, 3, 1, 2), y=y),
        "fortran": dict(x=np.asfortranarray(x / 255), y=np.asfortranarray(np.eye(3)[y])),
        "big_endian": dict(x=(x / 255).astype(">f4"), y=y.astype(">i2")),
        "sixteen_bits": dict(x=x.astype(np.uint16) * 257, y=y),
        "twelve_bits": dict(x=np.round(x / 255 * 4095).astype(np.uint16), y=y),
        "flat": dict(x=flat, y=y),
        "flat_planes": dict(x=x.transpose(0, 3, 1, 2).reshape(len(x), -1), y=y),
        "keras_style": dict(x_train=x[:3], y_train=y[:3], x_test=x, y_test=y),
    }
    for name, arrays in variants.items():
        np.savez_compressed(fresh(folder / f"{name}.npz"), **arrays)
    np.savez(folder / "unnamed.npz", x, y)
    np.save(fresh(folder / "pair" / "X_test.npy"), x)
    np.save(folder / "pair" / "y_test.npy", y)
    with h5py.File(folder / "groups.h5", "w") as file:
        file.create_dataset("test/images", data=(x / 255).astype(">f8"), compression="gzip")
        file["test/labels"] = NAMES[y].tolist()
    for name, opener, suffix in (("idx", open, ""), ("idx_gzip", gzip.open, ".gz")):
        for role, array in (("images-idx3", x.squeeze()), ("labels-idx1", y.astype(np.uint8))):
            with opener(fresh(folder / name / f"t10k-{role}-ubyte{suffix}"), "wb") as file:
                header = struct.pack(f">3xB{array.ndim}I", array.ndim, *array.shape)
                file.write(header[:2] + b"\x08" + header[3:] + array.tobytes())


def save_tables(folder, x, y):
    flat = x.reshape(len(x), -1)
    header = ["label"] + [f"pixel{i}" for i in range(flat.shape[1])]
    rows = [[str(v) for v in (label, *row)] for label, row in zip(y, flat, strict=True)]

    def table(lines, separator=",", end="\n"):
        return "".join(separator.join(line) + end for line in lines)

    (folder / "kaggle.csv").write_text(table([header, *rows]))
    (folder / "headless.csv").write_text(table(rows))
    (folder / "label_last.csv").write_text(table([r[1:] + r[:1] for r in [header, *rows]]))
    (folder / "tabs.tsv").write_bytes(table([header, *rows], "\t", "\r\n").encode("utf-16"))
    commas = [r[:1] + [f"{int(v) / 255:.5f}".replace(".", ",") for v in r[1:]] for r in rows]
    excel = table([["My digits"], [], header, *commas[:4], [], *commas[4:]], ";", "\r\n")
    (folder / "EXCEL.CSV").write_bytes(excel.encode("utf-8-sig"))


def save_pictures(folder, x, y):
    def rotated(image, path, i):
        # Pillow turns a picture upright; the inverse of each turn but 6 and 8 is itself.
        exif = Image.Exif()
        exif[0x0112] = {6: 8, 8: 6}.get(i % 8 + 1, i % 8 + 1)
        image.info["exif"] = exif.tobytes()
        stored = ImageOps.exif_transpose(image)
        exif[0x0112] = i % 8 + 1
        stored.save(path, "PNG", exif=exif)

    def paletted(image, path, _):
        colours, indices = np.unique(
            np.array(image.convert("RGB")).reshape(-1, 3), axis=0, return_inverse=True
        )
        stored = Image.fromarray(indices.reshape(image.size[::-1]).astype(np.uint8))
        stored.putpalette(colours.tobytes())
        stored.save(path, "PNG")

    savers = {
        "plain": lambda image, path, _: image.save(path),
        "alpha": lambda image, path, _: image.convert("RGBA").save(path),
        "palette": paletted,
        "exif": rotated,
        "bmp": lambda image, path, _: image.save(path.with_suffix(".bmp")),
        "tiff": lambda image, path, _: image.save(path.with_suffix(".tif"), compression="tiff_lzw"),
        "webp": lambda image, path, _: image.save(path.with_suffix(".webp"), lossless=True),
        "ppm": lambda image, path, _: image.save(path.with_suffix(".ppm")),
    }
    if x.shape[3] == 1:
        savers["sixteen_bits"] = lambda image, path, _: Image.fromarray(
            np.array(image).astype(np.uint16) * 257
        ).save(path)
        savers["ten_bits"] = lambda image, path, _: Image.fromarray(
            np.round(np.array(image) / 255 * 1023).astype(np.uint16)
        ).save(path)
    for name, save in savers.items():
        for i, (pixels, label) in enumerate(zip(x, y, strict=True)):
            path = folder / name / NAMES[label] / f"{i}.{'PNG' if i % 2 else 'png'}"
            save(Image.fromarray(pixels.squeeze()), fresh(path), i)
        (folder / name / ".DS_Store").write_bytes(b"\0\1")
        (folder / name / "README.md").write_text("About these pictures")
        (folder / name / "cat" / "Thumbs.db").write_bytes(b"\0\1")
    lines = ["filename;class"]
    for i, (pixels, label) in enumerate(zip(x, y, strict=True)):
        image = Image.fromarray(pixels.squeeze())
        image.save(fresh(folder / "splits" / "test" / NAMES[label] / f"{i}.png"))
        ImageOps.invert(image).save(fresh(folder / "splits" / "train" / NAMES[label] / f"{i}.png"))
        image.save(fresh(folder / "listed" / "images" / f"a, {i}.png"))
        lines.append(f'"images/a, {i}.png";{NAMES[label]}')
    (folder / "listed" / "labels.csv").write_text("\n".join(lines), encoding="utf-8")


def save_others(y):
    """Sets that differ from the two main ones, each beside what Pillow or NumPy makes of it."""
    x = smooth_images(len(y), 40, 24, 3)
    decoded = []
    for i, (pixels, label) in enumerate(zip(x, y, strict=True)):
        path = fresh(ROOT / "photos" / NAMES[label] / f"{i}.JPG")
        image = Image.fromarray(pixels).resize((61, 90) if i % 4 == 3 else (24, 40))
        exif = Image.Exif()
        exif[0x0112] = 6 if i % 2 else 1
        stored = image.rotate(90, expand=True) if i % 2 else image
        stored.convert("CMYK" if i == 2 else "RGB").save(path, exif=exif, progressive=i == 4)
        upright = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
        decoded.append(upright.resize((24, 40), Image.BILINEAR))
    np.savez(ROOT / "photos.npz", x=np.stack(decoded), y=y)

    x = smooth_images(len(y), 32, 32, 3)
    records = np.column_stack([y, x.transpose(0, 3, 1, 2).reshape(len(y), -1)]).astype(np.uint8)
    fresh(ROOT / "cifar" / "test_batch.bin").write_bytes(records.tobytes())
    (ROOT / "cifar" / "data_batch_1.bin").write_bytes(records[:5].tobytes())
    (ROOT / "cifar" / "batches.meta.txt").write_text("\n".join(NAMES) + "\n\n", encoding="utf-8")
    np.savez(ROOT / "cifar.npz", x=x, y=y)

    refused = fresh(ROOT / "refused" / "pickled.npz").parent
    np.savez(refused / "pickled.npz", x=np.array([x[0], x[1, :5]], object), y=y[:2])
    np.savez(refused / "standardised.npz", x=(x - 120.0) / 40, y=y)
    np.savez(refused / "short_labels.npz", x=x, y=y[1:])
    np.savez(refused / "odd_rows.npz", x=x.reshape(len(x), -1)[:, :600], y=y)
    with h5py.File(refused / "linked.h5", "w") as file:
        file["x"] = h5py.ExternalLink(str(ROOT / "grey" / "groups.h5"), "test/images")
    with h5py.File(refused / "external.h5", "w") as file:
        file.create_dataset("x", (2, 4, 4), "u1", external=[(str(ROOT / "cifar.npz"), 0, 32)])
    with h5py.File(refused / "huge.h5", "w") as file:
        file.create_dataset("x", (10**9, 64, 64), "u1", chunks=(1, 64, 64))


labels = np.repeat([0, 1, 2], 4)
for kind, depth in (("grey", 1), ("colour", 3)):
    pictures = smooth_images(len(labels), 10, 10, depth)
    np.savez(fresh(ROOT / f"{kind}.npz"), x=pictures, y=labels)
    save_arrays(ROOT / kind, pictures, labels)
    save_tables(ROOT / kind, pictures, labels)
    save_pictures(ROOT / kind, pictures, labels)
save_others(labels)
