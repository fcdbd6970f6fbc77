"""The networks that the pipeline calls, as functions of arrays, and the files that store them.

| Name      | Takes                                        | Gives                               |
|-----------|----------------------------------------------|-------------------------------------|
| mark      | (1, H, W, 3) views                           | (1, 6 M, h, w) marks of M maps      |
| locate    | (N, 32, 64, 3) thumbnails of crops           | (N, 8, 2) shifts of control points  |
| recognise | (N, height, W, 3) strips                     | (N, T, A) probabilities along them  |
| restore   | (N, H, W, 3) images, (N, T, P) priors and    | (N, H, W, 3) changes in grey levels |
|           | (N, H / 2, W / 2, 2) places in those priors  |                                     |
| forward   | a list of (h, w, 3) images                   | each one's `Spotted` words          |

Pixels are uint8 RGB, and all else is float32. `forward` is a whole detectron2 model that does not
divide into the others, and only torch runs it.
"""

from .base import Network, Networks, Spotted

__all__ = ["Network", "Networks", "Spotted"]
