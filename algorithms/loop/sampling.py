"""Random draws, exact to 2⁻³², and the values of schedules.

A draw is a hash of the seed's key, the step and its purpose. So no result depends on how the work is split, and two
algorithms on one seed meet the same luck at each step.
"""

from ..jit import compiled, inlined
from .layout import CONSTANT, MIXED, STEPS, VISITS, Array, Bits, Rate
from .machine import call, either, high_product, int64, uint32, uint64

CHOICE, MOVE, START, COIN, PLANNING, PURPOSES = range(6)


@inlined
def mix(x: Bits) -> Bits:
    """The output function of SplitMix64 (Steele, Lea and Flood), a bijection."""
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return x ^ (x >> uint64(31))


@inlined
def draw(key: Bits, t: int, purpose: int) -> Bits:
    """64 random bits. The counter is hashed before it meets the key, so no stream is a shifted copy of another."""
    return mix(key ^ mix(uint64(t * PURPOSES + purpose) * uint64(0x9E3779B97F4A7C15)))


@inlined
def below(bits: Bits, count: int) -> int:
    """Uniform on 0 … count−1."""
    return int64(high_product(bits, uint64(count)))


@inlined
def fraction_of(bits: Bits, count: int) -> int:
    """What `below` leaves of the bits: the fractional part of bits·count/2⁶⁴, in units of 2⁻³²."""
    return uint32((bits * uint64(count)) >> uint64(32))


@inlined
def resolve(slots: Array, index: int, fraction: int) -> int:
    """Walker's alias method: a slot drawn uniformly keeps its turn, or hands it to one other."""
    return either(fraction < slots[index].keep, index, slots[index].other)


@inlined
def sample(slots: Array, first: int, count: int, bits: Bits) -> int:
    """One of slots first … first+count−1, each with its own probability."""
    return resolve(slots, uint32(first + below(bits, count)), fraction_of(bits, count))


def _fill_slots(slots: Array, spans: Array, weights: Array, queue: Array) -> None:
    """Vose's construction for each span. It uses up `weights`; `queue` holds the light in front, the heavy behind."""
    for span in spans:
        first, end = int64(span.first), int64(span.first + span.count)
        total = 0.0
        for k in range(first, end):
            total += weights[k]
        light, heavy = first, end
        for k in range(first, end):
            weights[k] *= span.count / total
            slots[k].keep, slots[k].other = 0, k
            if weights[k] < 1:
                queue[light] = k
                light += 1
            else:
                heavy -= 1
                queue[heavy] = k
        for position in range(first, end):
            if position < heavy < end:
                small, large = queue[position], queue[heavy]
                slots[small].keep, slots[small].other = min(weights[small] * 2.0**32 + 0.5, 2.0**32 - 1), large
                weights[large] -= 1 - weights[small]
                heavy += weights[large] < 1


fill_slots = compiled(_fill_slots, _nrt=False)


@inlined
def value_of(rate: Rate, clock: int, n: int, t: int, episode: int) -> float:
    if clock == CONSTANT:
        return rate.first
    index = uint64((n if clock == VISITS else t if clock == STEPS else episode) - 1)
    if clock != MIXED and index < uint64(len(rate.table)):
        return rate.table[index]
    value = call(rate.address, (float(n), float(t), float(episode)))
    if 0 <= value <= rate.high:
        return value
    if rate.fault[0] == 0 and t <= rate.last_step:  # SARSA's last A′ is for a step that is never taken
        rate.fault[0], rate.fault[1], rate.fault[2] = n, t, episode
    return rate.high if value > 0 else 0.0
