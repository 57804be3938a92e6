"""The Python peers as programs: `python peers.py NAME K INPUT OUTPUT`."""

import sys

from PIL import Image


def kmeans(image: Image.Image, k: int, restarts: int) -> Image.Image:
    import numpy as np
    from sklearn.cluster import KMeans

    pixels = np.asarray(image, np.float64).reshape(-1, 3)
    fit = KMeans(k, n_init=restarts, random_state=0).fit(pixels)
    result = Image.fromarray(fit.labels_.astype(np.uint8).reshape(image.height, image.width))
    result.putpalette(np.rint(fit.cluster_centers_).astype(np.uint8).tobytes())
    return result


PEERS = {
    "scikit-learn": lambda image, k: kmeans(image, k, 1),
    "scikit-learn, best of 10": lambda image, k: kmeans(image, k, 10),
    "Pillow": lambda image, k: image.quantize(k, dither=Image.Dither.NONE),
}

if __name__ == "__main__":
    name, colors, source, target = sys.argv[1:]
    with Image.open(source) as original:
        PEERS[name](original.convert("RGB"), int(colors)).save(target)
