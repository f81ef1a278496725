"""The inner loops of the CPU rasteriser, compiled by numba.

Points are stored one quantity to a row, so that the arithmetic loops vectorise. Loops that
branch or gather are kept apart from them. Everything is single precision: a bare Python number in
an expression would widen it, hence the named constants.

All compiled functions share this file because numba's disk cache notices an edit only in the file
of the function that is called from Python.
"""

import numpy as np
from numpy.typing import NDArray

from blockid.jit import cached_jit
from blockid.render import material, scene

__all__ = ["Bytes", "Floats", "draw_pictures", "f32"]

Floats = NDArray[np.float32]
Integers = NDArray[np.int32]
Bytes = NDArray[np.uint8]

f32 = np.float32
index = np.uint32  # An unsigned index spares numba's test for negative ones.
ZERO, HALF, ONE, TWO, THREE = f32(0), f32(0.5), f32(1), f32(2), f32(3)
FAR, SLACK = f32(scene.FAR), f32(-scene.EDGE_TOLERANCE)
GRAZING, QUARTER = f32(material.GRAZING), f32(0.25)
MATTE, BOX = tuple(map(f32, material.MATTE)), (HALF, ZERO, ZERO)
#: The rows of a list of points: position, normal, direction of the camera, its cosine with the
#: normal, the weights of the material's three lobes, and colour.
NORMAL, VIEW, SEEN, PAINT, VELVET, GLOSS, COLOUR, ROWS = 3, 6, 9, 10, 11, 12, 13, 16

kernel = cached_jit(fastmath=True, error_model="numpy")
inlined = cached_jit(fastmath=True, error_model="numpy", inline="always")


@kernel
def pose(vertices: Floats, normals: Floats, parts: Integers, poses: Floats, out: Floats) -> None:
    """Write world positions to rows 0-2 of ``out`` and normals to rows 3-5."""
    for v in range(len(vertices)):
        p = index(parts[v])
        x, y, z = vertices[v, 0], vertices[v, 1], vertices[v, 2]
        nx, ny, nz = normals[v, 0], normals[v, 1], normals[v, 2]
        for k in range(3):
            a, b, c = poses[p, k, 0], poses[p, k, 1], poses[p, k, 2]
            out[k, v] = a * x + b * y + c * z + poses[p, k, 3]
            out[3 + k, v] = a * nx + b * ny + c * nz


@kernel
def _to_frame(points: Floats, count: int, frame: Floats, lift: f32, out: Floats) -> None:
    """Right, up and forward coordinates of points moved by ``lift`` along their normals."""
    ox, oy, oz = frame[0, 0], frame[0, 1], frame[0, 2]
    for k in range(3):
        a, b, c = frame[k + 1, 0], frame[k + 1, 1], frame[k + 1, 2]
        for i in range(count):
            x = points[0, i] + lift * points[3, i] - ox
            y = points[1, i] + lift * points[4, i] - oy
            z = points[2, i] + lift * points[5, i] - oz
            out[k, i] = a * x + b * y + c * z


@kernel
def project(points: Floats, camera: Floats, focal: f32, middle: f32, out: Floats) -> None:
    """Sample column, sample row and negated inverse depth, as the camera sees them."""
    _to_frame(points, points.shape[1], camera, ZERO, out)
    for i in range(points.shape[1]):
        nearness = ONE / out[2, i]
        out[0, i] = middle + focal * out[0, i] * nearness
        out[1, i] = middle - focal * out[1, i] * nearness
        out[2, i] = -nearness


@kernel
def stereographic(points: Floats, count: int, frame: Floats, lift: f32, out: Floats) -> None:
    """Two shadow-map coordinates and the distance, as a light sees them."""
    _to_frame(points, count, frame, lift, out)
    for i in range(count):
        x, y, z = out[0, i], out[1, i], out[2, i]
        distance = np.sqrt(x * x + y * y + z * z)
        shrink = ONE / max(distance + z, f32(1e-3))
        out[0, i], out[1, i], out[2, i] = x * shrink, y * shrink, distance


@kernel
def mean_parallax(flat: Floats, world: Floats, radius: f32, floor: f32, ceiling: f32) -> f32:
    """The radius of the penumbra in map coordinates, for a light at height ``ceiling``."""
    total = ZERO
    for i in range(world.shape[1]):
        x, y, distance = flat[0, i], flat[1, i], flat[2, i]
        stretch = HALF * (ONE + min(x * x + y * y, ONE))
        height = max(world[2, i] - floor, ZERO)
        total += stretch * height / np.sqrt(distance * distance + radius * radius)
    return total * radius / ((ceiling - floor) * f32(world.shape[1]))


@kernel
def fit_window(
    flat: Floats, count: int, side: int, penumbra: int, blur: f32
) -> tuple[f32, f32, f32]:
    """Move map coordinates to texels, in place, and return the scale and the two shifts."""
    left, right, top, bottom = ONE, -ONE, ONE, -ONE
    for i in range(count):
        left, right = min(left, flat[0, i]), max(right, flat[0, i])
        top, bottom = min(top, flat[1, i]), max(bottom, flat[1, i])
    left, right, top, bottom = max(left, -ONE), min(right, ONE), max(top, -ONE), min(bottom, ONE)
    span = max(max(right - left, bottom - top) + TWO * blur, f32(1e-9))
    scale = f32(side - 3 - 2 * penumbra) / span
    shift_x = HALF * (f32(side - 1) - scale * (left + right))
    shift_y = HALF * (f32(side - 1) - scale * (top + bottom))
    for i in range(count):
        flat[0, i] = flat[0, i] * scale + shift_x
        flat[1, i] = flat[1, i] * scale + shift_y
    return scale, shift_x, shift_y


@kernel
def rasterise(
    screen: Floats, faces: Integers, kept: Integers, depth: Floats, winner: Integers
) -> None:
    """Keep the least depth and its face at each sample, drawing only faces of negative area."""
    side = len(depth)
    last = f32(side - 1)
    for row in range(side):
        for column in range(side):
            depth[row, column] = FAR
            winner[row, column] = -1

    # Half the faces look away. Listing the others without a branch avoids as many mispredictions.
    count = 0
    for face in range(len(faces)):
        a, b, c = index(faces[face, 2]), index(faces[face, 1]), index(faces[face, 0])
        ax, ay = screen[0, a], screen[1, a]
        area = (screen[0, b] - ax) * (screen[1, c] - ay) - (screen[1, b] - ay) * (screen[0, c] - ax)
        kept[index(count)] = face
        count += area > f32(1e-9)

    for k in range(count):
        f = index(kept[k])
        a, b, c = index(faces[f, 2]), index(faces[f, 1]), index(faces[f, 0])
        ax, bx, cx = screen[0, a], screen[0, b], screen[0, c]
        ay, by, cy = screen[1, a], screen[1, b], screen[1, c]
        left = np.ceil(max(min(ax, min(bx, cx)), ZERO))
        right = np.floor(min(max(ax, max(bx, cx)), last))
        top = np.ceil(max(min(ay, min(by, cy)), ZERO))
        bottom = np.floor(min(max(ay, max(by, cy)), last))
        if min(right - left, bottom - top) < ZERO:
            continue
        bx, by, cx, cy = bx - ax, by - ay, cx - ax, cy - ay
        inverse = ONE / (bx * cy - by * cx)
        az = screen[2, a]
        bz, cz = screen[2, b] - az, screen[2, c] - az
        # One loop over the whole box has one unpredictable exit; nested loops have one a row.
        x, y = left, top
        for _ in range(int((right - left + ONE) * (bottom - top + ONE))):
            second = ((x - ax) * cy - (y - ay) * cx) * inverse
            third = (bx * (y - ay) - by * (x - ax)) * inverse
            z = az + second * bz + third * cz
            j, i = index(y), index(x)
            old_depth, old_face = depth[j, i], winner[j, i]
            wins = (min(min(second, third), ONE - second - third) >= SLACK) & (z <= old_depth)
            depth[j, i] = min(old_depth, z + f32(not wins) * TWO * FAR)
            winner[j, i] = old_face + wins * (kept[k] - old_face)
            wraps = f32(x >= right)
            x, y = x + ONE - wraps * (right - left + ONE), y + wraps


@kernel
def blur_coverage(depth: Floats, radius: f32, sums: Floats, out: Floats) -> None:
    """The covered share of the disc around each texel.

    Each row of the disc is a chord, and what it covers is a difference of running sums. The rows of
    ``sums`` are twice as long as the map's and start half a map to its left.
    """
    side, margin = len(depth), len(depth) // 2
    radius = min(radius, f32(margin - 1))
    first, last = side, -1
    for row in range(side):
        total = ZERO
        for i in range(side):
            total += f32(depth[row, i] < FAR)
            sums[row, np.uint64(margin + i + 1)] = total
        for i in range(side - margin):
            sums[row, np.uint64(margin + side + i + 1)] = total
        if total > ZERO:
            first, last = min(first, row), row
        for i in range(side):
            out[row, i] = ZERO

    reach, area = int(radius), ZERO
    for step in range(-reach, reach + 1):
        area += TWO * np.sqrt(max(radius * radius - f32(step * step), ZERO))
    for step in range(-reach, reach + 1):
        chord = np.sqrt(max(radius * radius - f32(step * step), ZERO))
        whole = int(chord + HALF)
        outer = (chord + HALF - f32(whole)) / area
        inner = ONE / area - outer
        left, right = margin - whole, margin + whole
        for source in range(max(first, step), min(last + 1, side + step)):
            j, k = np.uint64(source), np.uint64(source - step)
            for i in range(side):
                wide = sums[j, np.uint64(right + i + 1)] - sums[j, np.uint64(left + i)]
                narrow = sums[j, np.uint64(right + i)] - sums[j, np.uint64(left + i + 1)]
                out[k, i] += outer * wide + inner * narrow


@kernel
def ground_points(camera: Floats, tan_half_view: f32, height: f32, size: int, out: Floats) -> None:
    """Position and normal where the ray through each pixel's centre meets the ground."""
    step = TWO * tan_half_view / f32(size)
    for row in range(size):
        down = (f32(row) + HALF) * step - tan_half_view
        for column in range(size):
            across = (f32(column) + HALF) * step - tan_half_view
            x = camera[3, 0] + across * camera[1, 0] - down * camera[2, 0]
            y = camera[3, 1] + across * camera[1, 1] - down * camera[2, 1]
            z = camera[3, 2] + across * camera[1, 2] - down * camera[2, 2]
            reach, i = (height - camera[0, 2]) / min(z, f32(-1e-3)), row * size + column
            out[0, i], out[1, i] = camera[0, 0] + reach * x, camera[0, 1] + reach * y
            out[2, i], out[3, i], out[4, i], out[5, i] = height, ZERO, ZERO, ONE


@kernel
def surface_points(
    winner: Integers,
    faces: Integers,
    parts: Integers,
    screen: Floats,
    world: Floats,
    colours: Floats,
    floor: f32,
    out: Floats,
    places: Integers,
) -> int:
    """List the covered samples above the ground, and put their rows and columns in ``places``."""
    count, side = 0, len(winner)
    for row in range(side):
        for column in range(side):
            if winner[row, column] < 0:
                continue
            f, i = index(winner[row, column]), index(count)
            a, b, c = index(faces[f, 0]), index(faces[f, 1]), index(faces[f, 2])
            ax, ay = screen[0, a] - f32(column), screen[1, a] - f32(row)
            bx, by = screen[0, b] - f32(column), screen[1, b] - f32(row)
            cx, cy = screen[0, c] - f32(column), screen[1, c] - f32(row)
            wa = (bx * cy - by * cx) * screen[2, a]
            wb = (cx * ay - cy * ax) * screen[2, b]
            wc = (ax * by - ay * bx) * screen[2, c]
            scale = ONE / max(wa + wb + wc, f32(1e-20))
            for k in range(6):
                out[k, i] = (wa * world[k, a] + wb * world[k, b] + wc * world[k, c]) * scale
            for k in range(3):
                out[COLOUR + k, i] = colours[index(parts[a]), k]
            places[0, i], places[1, i] = row, column
            count += out[2, i] > floor + SLACK
    for n in range(count):
        x, y, z = out[3, n], out[4, n], out[5, n]
        scale = ONE / np.sqrt(x * x + y * y + z * z + f32(1e-24))
        out[3, n], out[4, n], out[5, n] = x * scale, y * scale, z * scale
    return count


@inlined
def _fresnel(cosine: f32, refraction: f32) -> f32:
    squared = refraction * refraction
    inside = np.sqrt(squared - ONE + cosine * cosine)
    across = (inside - cosine) / (inside + cosine)
    along = (squared * cosine - inside) / (squared * cosine + inside)
    return f32(HALF * (across * across + along * along))


@inlined
def _slopes(cos2: f32, sharpness: f32) -> f32:
    """Beckmann's density. `np.exp` would not vectorise, so this squares a short series 4 times."""
    secant2 = ONE / min(max(cos2, GRAZING), ONE)
    x = min((secant2 - ONE) * sharpness, f32(40)) * f32(1 / 16)
    decay = ONE / (ONE + x * (ONE + x * (HALF + x * (f32(1 / 6) + x * f32(1 / 24)))))
    decay *= decay
    decay *= decay
    decay *= decay
    return f32(decay * decay * sharpness * secant2 * secant2)


@inlined
def _unmasked(cosine: f32, roughness: f32) -> f32:
    a = min(cosine / (roughness * np.sqrt(max(ONE - cosine * cosine, GRAZING))), f32(1.6))
    below = (ONE + a * (f32(2.276) + f32(2.577) * a)) * cosine
    return f32(a * (f32(3.535) + f32(2.181) * a) / below)


@kernel
def face_camera(points: Floats, count: int, camera: Floats, finish: tuple[f32, ...]) -> None:
    """Fill the rows of ``points`` that depend on the camera but on no light."""
    coat_index, gloss, roughness, sheen_index, _ = finish
    ox, oy, oz = camera[0, 0], camera[0, 1], camera[0, 2]
    for i in range(count):
        x, y, z = ox - points[0, i], oy - points[1, i], oz - points[2, i]
        scale = ONE / np.sqrt(x * x + y * y + z * z)
        points[VIEW, i], points[VIEW + 1, i], points[VIEW + 2, i] = x * scale, y * scale, z * scale
    for i in range(count):
        cosine = ZERO
        for k in range(3):
            cosine += points[NORMAL + k, i] * points[VIEW + k, i]
        points[SEEN, i] = max(abs(cosine), GRAZING)
    for i in range(count):
        seen = points[SEEN, i]
        coat, sheen = _fresnel(seen, coat_index), _fresnel(seen, sheen_index)
        points[PAINT, i] = (ONE - coat) * (ONE - sheen)
        points[VELVET, i] = QUARTER * (ONE - coat) * sheen / seen
        points[GLOSS, i] = QUARTER * coat * gloss * _unmasked(seen, roughness)


@kernel
def reflect(
    points: Floats, count: int, frame: Floats, finish: tuple[f32, ...], out: Floats
) -> None:
    """Write the two parts of `material.reflectance` to rows 0 and 1 of ``out``."""
    _, _, roughness, _, sheen_width = finish
    glossy, velvety = ONE / (roughness * roughness), ONE / (sheen_width * sheen_width)
    ox, oy, oz = frame[0, 0], frame[0, 1], frame[0, 2]
    for i in range(count):
        x, y, z = ox - points[0, i], oy - points[1, i], oz - points[2, i]
        scale = ONE / np.sqrt(max(x * x + y * y + z * z, f32(1e-12)))
        lit = x * points[NORMAL, i] + y * points[NORMAL + 1, i] + z * points[NORMAL + 2, i]
        apart = x * points[VIEW, i] + y * points[VIEW + 1, i] + z * points[VIEW + 2, i]
        out[0, i], out[1, i] = max(lit * scale, GRAZING), max(ONE + apart * scale, GRAZING)
    for i in range(count):
        seen, lit = points[SEEN, i], out[0, i]
        ratio = (seen + lit) / out[1, i]
        cos2 = HALF * ratio * (seen + lit)
        grooves = min(TWO * ratio * min(seen, lit), ONE) / lit
        out[0, i] = points[PAINT, i] + points[VELVET, i] * _slopes(ONE - cos2, velvety) * grooves
        out[1, i] = points[GLOSS, i] * _slopes(cos2, glossy) * _unmasked(lit, roughness)


@kernel
def illuminate(points: Floats, count: int, frame: Floats, beam: Floats, out: Floats) -> None:
    """Unshadowed irradiance from a light of unit intensity."""
    cos_edge, blend, flatness, radius = beam[0], beam[1], beam[2], beam[3]
    softness = np.sqrt(ONE - cos_edge * cos_edge) * radius
    ox, oy, oz = frame[0, 0], frame[0, 1], frame[0, 2]
    fx, fy, fz = frame[3, 0], frame[3, 1], frame[3, 2]
    for i in range(count):
        x, y, z = points[0, i] - ox, points[1, i] - oy, points[2, i] - oz
        squared = max(x * x + y * y + z * z, f32(1e-12))
        inverse = ONE / np.sqrt(squared)
        cosine, spread = (x * fx + y * fy + z * fz) * inverse, softness * inverse
        ramp = min(max((cosine - cos_edge + spread) / (blend + TWO * spread), ZERO), ONE)
        profile = ramp * ramp * (THREE - TWO * ramp) * max(ONE + flatness * (cosine - ONE), ZERO)
        incidence = -(x * points[3, i] + y * points[4, i] + z * points[5, i]) * inverse
        out[i] = profile * max(incidence, ZERO) / (squared + radius * radius)


@kernel
def shade_ground(
    flat: Floats, count: int, window: tuple[f32, f32, f32], blurred: Floats, received: Floats
) -> None:
    """Dim ``received`` by the blurred outline of the mesh."""
    scale, shift_x, shift_y = window
    last = f32(len(blurred) - 1)
    for i in range(count):
        x, y = flat[0, i] * scale + shift_x, flat[1, i] * scale + shift_y
        if min(x, y) >= ZERO and max(x, y) < last:
            left, top = index(x), index(y)
            right, bottom = left + index(1), top + index(1)
            u, v = x - f32(left), y - f32(top)
            upper = (ONE - u) * blurred[top, left] + u * blurred[top, right]
            lower = (ONE - u) * blurred[bottom, left] + u * blurred[bottom, right]
            received[i] *= ONE - (ONE - v) * upper - v * lower


@kernel
def shade_surface(
    flat: Floats, count: int, window: tuple[f32, f32, f32], depth: Floats, received: Floats
) -> None:
    """Dim ``received`` where the shadow map holds something nearer to the light."""
    scale, shift_x, shift_y = window
    last = f32(len(depth) - 1)
    for i in range(count):
        x, y, z = flat[0, i] * scale + shift_x, flat[1, i] * scale + shift_y, flat[2, i]
        if min(x, y) >= ZERO and max(x, y) < last:
            left, top = index(x), index(y)
            right, bottom = left + index(1), top + index(1)
            u, v = x - f32(left), y - f32(top)
            upper = (ONE - u) * f32(depth[top, left] < z) + u * f32(depth[top, right] < z)
            lower = (ONE - u) * f32(depth[bottom, left] < z) + u * f32(depth[bottom, right] < z)
            received[i] *= ONE - (ONE - v) * upper - v * lower


@kernel
def add_light(
    points: Floats, count: int, received: Floats, lobes: Floats, intensity: Floats, light: Floats
) -> None:
    """Add what one light sends to the camera to the three rows of ``light``."""
    for k in range(3):
        gain = intensity[k] / f32(np.pi)
        for i in range(count):
            light[k, i] += gain * received[i] * (points[COLOUR + k, i] * lobes[0, i] + lobes[1, i])


@kernel
def resolve(
    ground: Floats,
    surface: Floats,
    places: Integers,
    count: int,
    taps: tuple[f32, ...],
    samples: Floats,
    srgb: Bytes,
    out: Bytes,
) -> None:
    """Lay the mesh's samples over the ground's, filter them, and encode through the table ``srgb``.

    Each row of ``samples`` holds its even columns and then its odd ones, so that the filter
    reads consecutive values.
    """
    near, middle, far = taps
    side, top = samples.shape[1], f32(len(srgb) - 1)
    size = side // 2
    even, odd, line = np.empty(size + 2, f32), np.empty(size + 2, f32), np.empty(side, f32)
    codes = np.empty(size, np.int32)
    for k in range(3):
        for row in range(side):
            start = np.uint64((row >> 1) * size)
            for i in range(size):
                value = ground[k, start + np.uint64(i)]
                samples[row, i], samples[row, np.uint64(size + i)] = value, value
        for i in range(count):
            column = places[1, i]
            samples[index(places[0, i]), index((column >> 1) + (column & 1) * size)] = surface[k, i]
        for row in range(size):
            a, b, c = index(max(2 * row - 2, 0)), index(max(2 * row - 1, 0)), index(2 * row)
            d, e = index(2 * row + 1), index(min(2 * row + 2, side - 1))
            f = index(min(2 * row + 3, side - 1))
            for i in range(side):
                line[i] = (
                    far * (samples[a, i] + samples[f, i])
                    + middle * (samples[b, i] + samples[e, i])
                    + near * (samples[c, i] + samples[d, i])
                )
            for i in range(size):
                even[i + 1], odd[i + 1] = line[i], line[np.uint64(size + i)]
            even[0] = odd[0] = line[0]
            even[size + 1] = odd[size + 1] = line[side - 1]
            for i in range(size):
                value = (
                    far * (even[i] + odd[i + 2])
                    + middle * (odd[i] + even[i + 2])
                    + near * (even[i + 1] + odd[i + 1])
                )
                codes[i] = np.int32(min(max(value, ZERO), ONE) * top + HALF)
            for i in range(size):
                out[k, np.uint64(row * size + i)] = srgb[index(codes[i])]


@kernel
def draw_pictures(
    mesh: tuple[Floats, Floats, Integers, Integers],
    pictures: tuple[Floats, Floats, Floats, Floats, Floats, Floats],
    settings: tuple[f32, f32, f32, f32],
    beams: Floats,
    size: int,
    shadow_size: int,
    srgb: Bytes,
    out: Bytes,
    finish: tuple[f32, ...] = MATTE,
    taps: tuple[f32, ...] = BOX,
) -> None:
    """Fill ``out`` ``(n, 3, size²)``; the arguments are the fields of a `Scene`."""
    vertices, normals, faces, parts = mesh
    poses, colours, cameras, ground_colours, lights, intensities = pictures
    tan_half_view, ground_height, ambient, offset = settings
    corners, pixels, samples = len(vertices), size * size, 4 * size * size
    # The padding keeps rows whose length is a power of two from sharing cache sets.
    capacity = max(samples, corners) + 80

    world, screen = np.empty((6, corners), f32), np.empty((3, corners), f32)
    ground, ground_light = np.empty((ROWS, pixels + 80), f32), np.empty((3, pixels), f32)
    surface, surface_light = np.empty((ROWS, capacity), f32), np.empty((3, capacity), f32)
    places, kept = np.empty((2, capacity), np.int32), np.empty(len(faces) + 1, np.int32)
    flat, received = np.empty((3, capacity), f32), np.empty(capacity, f32)
    depth, winner = np.empty((2 * size, 2 * size), f32), np.empty((2 * size, 2 * size), np.int32)
    sums = np.zeros((shadow_size, 2 * shadow_size + 1), f32)
    texels = (shadow_size, shadow_size)
    shadow, blurred, unused = (
        np.empty(texels, f32),
        np.empty(texels, f32),
        np.empty(texels, np.int32),
    )

    for n in range(len(out)):
        camera = cameras[n]
        moved = n == 0
        for k in range(12):
            moved |= camera[k // 3, k % 3] != cameras[n - 1, k // 3, k % 3]
        if moved:
            ground_points(camera, tan_half_view, ground_height, size, ground)
            face_camera(ground, pixels, camera, finish)
        pose(vertices, normals, parts, poses[n], world)
        project(world, camera, f32(size) / tan_half_view, f32(size - 0.5), screen)
        rasterise(screen, faces, kept, depth, winner)
        count = surface_points(
            winner, faces, parts, screen, world, colours[n], ground_height, surface, places
        )
        face_camera(surface, count, camera, finish)
        for k in range(3):
            colour = ground_colours[n, k]
            for i in range(pixels):
                ground[COLOUR + k, i], ground_light[k, i] = colour, ambient * colour
            for i in range(count):
                surface_light[k, i] = ambient * surface[COLOUR + k, i]

        for light in range(len(beams)):
            frame, beam, intensity = lights[n, light], beams[light], intensities[n, light]
            stereographic(world, corners, frame, f32(0), flat)
            blur = mean_parallax(flat, world, beam[3], ground_height, frame[0, 2])
            window = fit_window(flat, corners, shadow_size, int(beam[4]), blur)
            rasterise(flat, faces, kept, shadow, unused)
            blur_coverage(shadow, max(blur * window[0], beam[4] + HALF), sums, blurred)

            illuminate(ground, pixels, frame, beam, received)
            stereographic(ground, pixels, frame, ZERO, flat)
            shade_ground(flat, pixels, window, blurred, received)
            reflect(ground, pixels, frame, finish, flat)
            add_light(ground, pixels, received, flat, intensity, ground_light)

            illuminate(surface, count, frame, beam, received)
            stereographic(surface, count, frame, offset, flat)
            shade_surface(flat, count, window, shadow, received)
            reflect(surface, count, frame, finish, flat)
            add_light(surface, count, received, flat, intensity, surface_light)

        resolve(ground_light, surface_light, places, count, taps, depth, srgb, out[n])
