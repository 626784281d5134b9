"""Paths at any place, from those at the traced points around it.

Each point's paths are carried to the place by their own geometry, so that their lengths stay right to a
fraction of a wavelength. A path that several points have becomes one, with the mean of their lengths:
adding them as waves would make up fades. A path that some lack has only the others' share of its amplitude.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from twin.channel.traced.link import Rays
from twin.kernels import kernel
from twin.scene.path_map import PATHS_KEPT, PathMap

REACH_M = 10.0
"""No UE may be farther from a point."""
_NEIGHBOURS = 4
_SLOPE_POINTS = 16

Vector = tuple[float, float, float]


class _Traced(NamedTuple):
    """A path map's arrays."""

    mast_m: np.ndarray
    point_m: np.ndarray
    first: np.ndarray
    """[point + 1] each one's first path."""
    bounce_m: np.ndarray
    edge: np.ndarray
    gain: np.ndarray


class Follower:
    def __init__(self, path_map: PathMap) -> None:
        self._map, xy_m = path_map, path_map.point_m[:, :2]
        self._tree = KDTree(xy_m)
        self._spacing_m = min(REACH_M, float(np.median(self._tree.query(xy_m, [2])[0])))
        self._first = path_map.paths.point.searchsorted(np.arange(len(xy_m) + 1))
        self._slope = self._slopes() if np.ptp(path_map.point_m[:, 2]) > 1e-3 else np.zeros_like(xy_m)

    def _slopes(self) -> np.ndarray:
        """[point, 2] the ground's gradient. Across a lone lane it is unknown, and comes out as zero."""
        point_m = self._map.point_m
        around = self._tree.query(point_m[:, :2], np.arange(min(_SLOPE_POINTS, len(point_m))) + 1)[1]
        offset_m = point_m[around] - point_m[:, None]
        moments = offset_m[..., :2].swapaxes(1, 2) @ offset_m
        steadied = moments[..., :2] + 0.1 * self._spacing_m**2 * np.eye(2)
        return np.linalg.solve(steadied, moments[..., 2:])[..., 0]

    def neighbours(self, xy_m: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """[place, neighbour] points by rising number and their weights, and [place] the gap to the nearest.

        A weight falls to zero before its point gives way to another.
        """
        distance_m, point = map(np.asarray, self._tree.query(xy_m, _NEIGHBOURS + 1))
        edge_m = np.minimum(distance_m[:, :1] + self._spacing_m, distance_m[:, -1:] + 1e-9)
        weight = np.maximum(edge_m - distance_m, 0)
        order = np.lexsort((point, weight == 0))
        point, weight = (
            np.take_along_axis(each, order, axis=1) for each in (np.where(weight, point, -1), weight)
        )
        return point, weight / weight.sum(axis=1, keepdims=True), distance_m[:, 0]

    def antenna_m(self, xy_m: np.ndarray, point: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """[place, 3] of UEs that stand at `xy_m`."""
        point_m = self._map.point_m[point]
        rise_m = np.einsum("pnx,pnx->pn", xy_m[:, None] - point_m[..., :2], self._slope[point])
        return np.column_stack([xy_m, (weight * (point_m[..., 2] + rise_m)).sum(axis=1)])

    def rays(self, ue_m: np.ndarray, point: np.ndarray, weight: np.ndarray) -> Rays:
        path_map, places, counts = self._map, len(ue_m), np.count_nonzero(weight, axis=1)
        traced = _Traced(path_map.mast_m, path_map.point_m, self._first, *path_map.paths[1:])
        shape, corners = (places, PATHS_KEPT * counts.max()), traced.bounce_m.shape[1] + 2
        sums = Rays(
            np.zeros(shape),
            np.zeros((*shape, 3), np.float32),
            np.zeros((*shape, 3), np.float32),
            np.zeros((*shape, 2, 2), np.complex64),
            np.zeros((*shape, corners, 3), np.float32),
            np.zeros(places),
            np.linalg.norm(ue_m - path_map.mast_m, axis=1),
        )
        changes = np.append(True, (point[1:] != point[:-1]).any(axis=1))
        used = _blend(
            traced, ue_m, path_map.ue_height_m, point, weight, counts, changes, np.zeros(shape), sums
        )
        rays = Rays(*(np.ascontiguousarray(each[:, :used]) if each.ndim > 1 else each for each in sums))
        if (slope := self._slope[point]).any():
            # Blockers stand on a level, so the slope is sheared away. That keeps lines straight.
            rays.route_m[..., 2] -= np.einsum("prcx,pnx,pn->prc", rays.route_m[..., :2], slope, weight)
        return rays


follower = lru_cache(maxsize=128)(Follower)


@kernel
def _blend(
    traced: _Traced,
    ue_m: np.ndarray,
    ue_height_m: float,
    points: np.ndarray,
    weight: np.ndarray,
    counts: np.ndarray,
    changes: np.ndarray,
    shares: np.ndarray,
    rays: Rays,
) -> int:
    """Fill `rays`, and give the most that a place has."""
    mast, bounce_m, route_m = _vector(traced.mast_m), traced.bounce_m, rays.route_m
    ray_of, used = np.empty((points.shape[1], PATHS_KEPT), np.intp), 1
    for place in range(len(ue_m)):
        if changes[place]:
            used = max(used, _match(traced, points[place, : counts[place]], ray_of))
        ue = _vector(ue_m[place])
        foot = ue[0], ue[1], ue[2] - ue_height_m
        for turn in range(counts[place]):
            point, share = points[place, turn], weight[place, turn]
            for path in range(traced.first[point], traced.first[point + 1]):
                ray, bounces = ray_of[turn, path - traced.first[point]], _count(bounce_m[path])
                length_m, departure, arrival, spread = _carried(
                    mast, bounce_m[path], traced.edge[path], _vector(traced.point_m[point]), ue
                )
                shares[place, ray] += share
                rays.length_m[place, ray] += share * length_m
                rays.direct_share[place] += share * (bounces == 0)
                for axis in range(3):
                    rays.departure[place, ray, axis] += share * departure[axis]
                    rays.arrival[place, ray, axis] += share * arrival[axis]
                    route_m[place, ray, 0, axis] += share * (ue[axis] - foot[axis])
                    for bounce in range(bounces):
                        route_m[place, ray, bounces - bounce, axis] += share * (
                            bounce_m[path, bounce, axis] - foot[axis]
                        )
                    route_m[place, ray, bounces + 1, axis] += share * (mast[axis] - foot[axis])
                    for corner in range(bounces + 2, route_m.shape[2]):
                        route_m[place, ray, corner, axis] = np.nan
                for row in range(2):
                    for column in range(2):
                        rays.gain[place, ray, row, column] += share * spread * traced.gain[path, row, column]
    for place in range(len(ue_m)):
        for ray in range(used):
            share = shares[place, ray]
            rays.length_m[place, ray] /= max(share, 1e-300)
            departure = _unit(_vector(rays.departure[place, ray]))
            arrival = _unit(_vector(rays.arrival[place, ray]))
            for axis in range(3):
                rays.departure[place, ray, axis] = departure[axis]
                rays.arrival[place, ray, axis] = arrival[axis]
                for corner in range(route_m.shape[2]):
                    route_m[place, ray, corner, axis] /= share  # NaN where there is no ray.
    return used


@kernel
def _match(traced: _Traced, points: np.ndarray, ray_of: np.ndarray) -> int:
    """Fill `ray_of` [point, path] with the ray that each path is a part of, and count the rays.

    Two paths are one if they have the same kinds of bounce, and each is the other's likeliest partner. They
    are compared at a traced point, so that the answer does not change as the UE moves.
    """
    mast, bounce_m, edge = _vector(traced.mast_m), traced.bounce_m, traced.edge
    most = len(points) * PATHS_KEPT
    rays, leader, misfit = 0, np.empty((most, 2), np.intp), np.empty((most, PATHS_KEPT))
    for turn in range(len(points)):
        here, first, earlier = _vector(traced.point_m[points[turn]]), traced.first[points[turn]], rays
        own = [
            _carried(mast, bounce_m[path], edge[path], here, here)
            for path in range(first, traced.first[points[turn] + 1])
        ]
        for ray in range(earlier):
            there, path = _vector(traced.point_m[leader[ray, 0]]), leader[ray, 1]
            length_m, departure, arrival, _ = _carried(mast, bounce_m[path], edge[path], there, here)
            apart_m = _norm(_minus(here, there))
            for number in range(len(own)):
                misfit[ray, number], other = np.inf, first + number
                other_m, other_departure, other_arrival, _ = own[number]
                # Each difference over its tolerance, which grows with the way that the path was carried.
                longer = abs(other_m - length_m) / (0.02 + 0.1 * apart_m)
                if (
                    longer < 1
                    and edge[other] == edge[path]
                    and _count(bounce_m[other]) == _count(bounce_m[path])
                ):
                    misfit[ray, number] = (
                        longer
                        + _norm(_minus(other_departure, departure)) / (0.01 + 2 * apart_m / length_m)
                        + _norm(_minus(other_arrival, arrival)) / (0.02 + 0.2 * apart_m)
                    )
        for number in range(len(own)):
            ray = _least(misfit[:earlier, number])
            if ray < 0 or _least(misfit[ray, : len(own)]) != number:
                ray, rays = rays, rays + 1
                leader[ray, 0], leader[ray, 1] = points[turn], first + number
            ray_of[turn, number] = ray
    return rays


@kernel
def _least(misfits: np.ndarray) -> int:
    """-1 if none fits."""
    best, least = -1, 2.0
    for number in range(len(misfits)):
        if misfits[number] < least:
            best, least = number, misfits[number]
    return best


@kernel
def _carried(mast: Vector, bounce_m: np.ndarray, edge: int, point: Vector, ue: Vector) -> tuple:
    """A point's path as the UE has it: its length, departure, arrival, and the ratio of the amplitudes.

    The walls act as mirrors, so the path comes straight from the image of the mast, or of its edge.
    """
    last, whole_m, mirrored_m = _count(bounce_m) - 1, 0.0, 0.0
    for bounce in range(last, -2, -1):
        whole_m += _norm(_leg(mast, bounce_m, point, bounce, last))
        if bounce == edge:
            mirrored_m = whole_m
    to_image = _minus(_scaled(_unit(_leg(mast, bounce_m, point, last, last)), mirrored_m), _minus(ue, point))
    length_m = whole_m - mirrored_m + _norm(to_image)
    back = _unit(to_image if edge < 0 else _leg(mast, bounce_m, point, -1, last))
    for bounce in range(last if edge < 0 else -1, -1, -1):
        turn = _minus(
            _unit(_leg(mast, bounce_m, point, bounce - 1, last)),
            _unit(_leg(mast, bounce_m, point, bounce, last)),
        )
        # Where a path passes through a wall, it keeps its heading.
        mirror = 2 * _dot(back, turn) / _dot(turn, turn) if _norm(turn) > 1e-4 else 0.0
        back = _minus(back, _scaled(turn, mirror))
    return length_m, _scaled(back, -1.0), _unit(to_image), whole_m / length_m


@kernel
def _leg(mast: Vector, bounce_m: np.ndarray, point: Vector, bounce: int, last: int) -> Vector:
    """The way back to a bounce from the next. The mast is bounce -1."""
    end = _vector(bounce_m[bounce]) if bounce >= 0 else mast
    return _minus(end, _vector(bounce_m[bounce + 1]) if bounce < last else point)


@kernel
def _count(bounce_m: np.ndarray) -> int:
    count = 0
    while count < len(bounce_m) and not np.isnan(bounce_m[count, 0]):
        count += 1
    return count


@kernel
def _vector(row: np.ndarray) -> Vector:
    return np.float64(row[0]), np.float64(row[1]), np.float64(row[2])


@kernel
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def _scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _norm(a: Vector) -> float:
    return np.sqrt(_dot(a, a))


@kernel
def _unit(a: Vector) -> Vector:
    return _scaled(a, 1 / max(_norm(a), 1e-12))
