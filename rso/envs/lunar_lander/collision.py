"""Where and when a convex body meets an edge of the terrain, by separating axes."""

import math

from rso.envs.lunar_lander.bodies import EDGE_COUNT, EDGE_WIDTH, SKIN, SLOP, Record, dot, least, most, rotation, scaled
from rso.jit.tricks import compiled_once, inline

IMPACT_GAP = SLOP
IMPACT_TOLERANCE = SLOP / 4

Edge = tuple[complex, complex, complex]  # Both ends, and the normal on the right of the way from first to second.
Corner = tuple[complex, int]  # A point, and a key: its vertex or face, plus 8 or 16 if cut off, plus 32 on a face.


@compiled_once
def watch_edges(world: Record, body: Record) -> None:
    """Keep a contact for each edge near the body's path, the newest first. No body is long enough to touch three."""
    start, end, reach = body.start_position, body.position, body.radius + 0.1
    first = max(int((least(start.real, end.real) - reach) / EDGE_WIDTH), 0)
    last = min(int((most(start.real, end.real) + reach) / EDGE_WIDTH), EDGE_COUNT - 1)
    newer, body.near_ground = body.contacts[0], False
    for index in range(first, last + 1):
        if least(start.imag, end.imag) - reach < world.edges[index].top:
            body.near_ground = True
            if index != newer.edge_index and index != body.contacts[1].edge_index:
                if first <= newer.edge_index <= last:
                    body.contacts[1] = newer
                newer.edge_index, newer.edge = index, world.edges[index]
                newer.count = newer.impacts = newer.missed = 0


@inline
def seen_from(position: complex, facing: complex, edge: Record, above: bool) -> Edge:
    """The edge in a body's frame, with its normal up if the body is `above` it and down if not."""
    back = facing.conjugate()
    start, end, normal = (edge.start - position) * back, (edge.end - position) * back, edge.normal * back
    return (end, start, normal) if above else (start, end, -normal)


@inline
def edge_gap(body: Record, edge: Edge) -> float:
    lowest = math.inf
    for index in range(body.sides):
        lowest = least(lowest, dot(edge[2], body.vertices[index]))
    return lowest - dot(edge[2], edge[0])


@inline
def face_gap(body: Record, edge: Edge, face: int) -> float:
    normal = body.normals[face]
    return least(dot(normal, edge[0]), dot(normal, edge[1])) - dot(normal, body.vertices[face])


@inline
def widest_face_gap(body: Record, edge: Edge) -> tuple[float, int]:
    widest, best = -math.inf, 0
    for face in range(body.sides):
        gap = face_gap(body, edge, face)
        if gap > widest:
            widest, best = gap, face
    return widest, best


@inline
def clip(first: Corner, second: Corner, limit: complex, outward: complex, tag: int) -> tuple[Corner, Corner, bool]:
    """Cut a segment off at `limit`, and say whether any is left. A cut end comes second, as in Box2D."""
    first_excess, second_excess = dot(outward, first[0] - limit), dot(outward, second[0] - limit)
    if first_excess * second_excess < 0:
        cut = first[0] + scaled(first_excess / (first_excess - second_excess), second[0] - first[0])
        return (first if first_excess < 0 else second), (cut, tag + first[1] % 8), True
    return first, second, first_excess <= 0 and second_excess <= 0


@inline
def find_points(body: Record, contact: Record) -> int:
    """Fill in the contact's plane and points, and return how many points there are."""
    above = dot(contact.edge.normal, body.position - contact.edge.start) > 0
    edge = seen_from(body.position, body.facing, contact.edge, above)
    by_edge = edge_gap(body, edge)
    if by_edge > SKIN:
        return 0
    by_face, face = widest_face_gap(body, edge)
    if by_face > SKIN:
        return 0
    contact.on_face = by_face > 0.98 * by_edge + 0.001  # The bias stops the plane from flickering between the two.
    if contact.on_face:
        start, end, normal = body.vertices[face], body.vertices[face + 1], body.normals[face]
        first, second = (contact.edge.start, 32 + face), (contact.edge.end, 32 + face)
        contact.plane_point, contact.plane_normal = start, normal
        start, end = body.position + body.facing * start, body.position + body.facing * end
        normal = body.facing * normal
    else:
        start, end, normal = edge
        for index in range(body.sides):
            if dot(normal, body.normals[index]) < dot(normal, body.normals[face]):
                face = index
        first, second = (body.vertices[face], face), (body.vertices[face + 1], (face + 1) % body.sides)
        contact.plane_point, contact.plane_normal = body.position + body.facing * start, body.facing * normal
    along = complex(-normal.imag, normal.real)
    first, second, inside_start = clip(first, second, start, -along, 8 + 32 * contact.on_face)
    first, second, inside_end = clip(first, second, end, along, 16 + 32 * contact.on_face)
    count = 0
    for anchor, key in (first, second):
        if inside_start and inside_end and dot(normal, anchor - start) <= SKIN:
            contact.points[count].anchor, contact.points[count].key = anchor, key
            count += 1
    return count


@compiled_once
def update_contact(body: Record, contact: Record) -> None:
    """Find the points anew. Those that persist keep their impulses, which start the next solution."""
    first, second = contact.points[0], contact.points[1]
    first_key, first_saved = first.key, (first.normal.saved_impulse, first.tangent.saved_impulse)
    second_key, second_saved = second.key, (second.normal.saved_impulse, second.tangent.saved_impulse)
    count = find_points(body, contact) if contact.edge_index >= 0 else 0
    for index in range(count):
        point, saved = contact.points[index], (0.0, 0.0)
        if contact.count > 0 and point.key == first_key:
            saved = first_saved
        elif contact.count > 1 and point.key == second_key:
            saved = second_saved
        point.normal.saved_impulse, point.tangent.saved_impulse = saved
    if (count > 0) != (contact.count > 0):
        body.grounded = count > 0  # As in Gymnasium the last event wins, even if another edge still touches.
        body.has_touched = True
    contact.count, contact.missed = count, False


@inline
def pose_at(body: Record, time: float) -> tuple[complex, complex]:
    """Position and facing at a fraction `time` of the body's path."""
    position = body.start_position + scaled(time, body.position - body.start_position)
    return position, body.start_facing * rotation(time * (body.angle - body.start_angle))


@compiled_once
def time_of_impact(body: Record, edge: Record) -> float:
    """The fraction of its path at which the body comes within IMPACT_GAP of the edge, or 1 if it doesn't."""
    above = dot(edge.normal, body.start_position - edge.start) > 0
    last = seen_from(body.position, body.facing, edge, above)
    time, near = 0.0, seen_from(body.start_position, body.start_facing, edge, above)
    if least(edge_gap(body, near), edge_gap(body, last)) > IMPACT_GAP + IMPACT_TOLERANCE:
        return 1.0
    for _ in range(20):  # Advance to where the axis that separates best stops doing so, and look again.
        by_face, face = widest_face_gap(body, near)
        gap = most(by_face, edge_gap(body, near))
        if gap < IMPACT_GAP + IMPACT_TOLERANCE:
            return time if gap > 0 else 1.0  # Shapes that overlap already are left to the ordinary solver.
        on_face, low, low_gap = by_face == gap, time, gap
        high, high_gap = 1.0, face_gap(body, last, face) if on_face else edge_gap(body, last)
        if high_gap > IMPACT_GAP - IMPACT_TOLERANCE:
            return 1.0
        for attempt in range(50):  # Bisection and false position, in turn.
            time = low + (high - low) * ((IMPACT_GAP - low_gap) / (high_gap - low_gap) if attempt % 2 else 0.5)
            position, facing = pose_at(body, time)
            near = seen_from(position, facing, edge, above)
            gap = face_gap(body, near, face) if on_face else edge_gap(body, near)
            if abs(gap - IMPACT_GAP) < IMPACT_TOLERANCE:
                break
            if gap > IMPACT_GAP:
                low, low_gap = time, gap
            else:
                high, high_gap = time, gap
    return 1.0
