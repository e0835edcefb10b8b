"""One simulated pot under demand-feed control. Its constants are typical, not any plant's own.

Compiled, because a year of a whole line is some thirty million steps that each need the last.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from sublance.base.arrays import Floats

SHOT_KG = 1.8
OUTPUTS = ("voltage", "shots", "beam_mm", "work", "alumina", "tapped_kg", "metal_cm")
TAPPING, ANODE_CHANGE = 1, 2
_KG_PER_CM = 1500.0  # of the metal pad
_SATURATED = 8.0  # per cent alumina
_UNDERFEED, _OVERFEED, _BASE = 0, 1, 2


class Pot(NamedTuple):
    """What makes one pot unlike the next."""

    bath_kg_per_cm: float
    dose_kg: float
    critical: float
    """The per cent of alumina at which its anodes reach their limiting current."""
    efficiency: float
    lining_volts: float
    noise_volts: float
    trigger_volts: float
    """The rise at which its controller ends an underfeed."""
    overfeed_minutes: float
    blockages_a_day: float
    tapping_minute: float


@njit(cache=True)
def cell_volts(
    alumina: float, critical: float, gap_cm: float, ratio: float, load: float, lining: float
) -> float:
    """The sum of a pot's voltages, at `load` times its rated current."""
    nernst = 1.19 + 0.049 * np.log(_SATURATED / alumina)
    tafel = 0.52 + 0.19 * (load - 1)
    depletion = 0.053 * np.log(alumina / max(alumina - critical, 0.02))
    # A lean bath wets the anodes badly, so gas covers more of them; a rich one conducts less.
    bubbles = 0.2 + 0.1 / max(alumina - critical + 0.5, 0.4)
    bath = 0.31 * gap_cm * np.exp(0.0207 * (alumina - 3) - 0.25 * (ratio - 2.4))
    return nernst + tafel + depletion + load * (bubbles + bath + lining)


@njit(cache=True)
def run_pot(random: np.random.Generator, pot: Pot, load: Floats, slow: Floats, dt: int) -> Floats:
    """A row of `OUTPUTS` for each step of `dt` minutes, at `load` times 400 kA.

    `slow` has a row for each midnight: molar ratio, bath level in cm, superheat and the ore's
    bulk density (both against their usual values), and the voltage that the operators set.
    """
    out = np.zeros((len(load), 7))
    alumina, floating, sludge, metal_cm, gap_cm = 2.6, 8.0, 120.0, 22.0, 4.4
    flow, fresh_anode, wave, wear, owed = 1.0, 0.0, 0.0, 1.0, 0.0
    phase, since, quench, last_move, seen, lowest = _UNDERFEED, 0.0, 0.0, 0.0, 0.0, np.inf
    now, trim = slow[0].copy(), 1.0
    for step in range(len(load)):
        day, minute = divmod(step * dt, 1440)
        for k in range(5):
            now[k] = slow[day, k] + (slow[day + 1, k] - slow[day, k]) * minute / 1440
        ratio, bath_cm, superheat, density, set_volts = now[0], now[1], now[2], now[3], now[4]

        # A hole crusts over or a hopper runs dry, and the shots still count, until a round of
        # the potroom finds it.
        chance = random.random() / dt
        if flow == 1 and chance < pot.blockages_a_day / 1440:
            flow = 0.25 * random.integers(1, 4)
        elif flow < 1 and chance < 1 / 120:
            flow = 1.0
        rate = 3.0 if quench > 0 else trim * (0.7, 1.45, 1.0)[phase]
        owed += rate * 3.93 * load[step] * dt / SHOT_KG
        shots = np.floor(owed)
        owed -= shots
        fed = shots * pot.dose_kg * density * flow

        work, move_mm, after_tap = 0, 0.0, (minute - pot.tapping_minute) % 1440
        if after_tap < dt:  # the order follows the measured level; the beam follows the metal down
            tapped = 2990 + 250 * (metal_cm - 23 + random.normal(0, 0.5)) + random.normal(0, 30)
            metal_cm -= tapped / _KG_PER_CM
            gap_cm += random.normal(0, 0.06)
            work, move_mm, out[step, 5] = TAPPING, -10 * tapped / _KG_PER_CM, tapped
        elif 480 <= after_tap < 480 + dt and random.random() < 0.85:
            fresh_anode, wear = 0.5 + random.random(), 1 + random.normal(0, 0.04)
            cover = random.gamma(3, 20)  # crust that falls in, and that nobody weighs
            floating, sludge, work = floating + 0.4 * cover, sludge + 0.6 * cover, ANODE_CHANGE

        if sludge > 600 and work == ANODE_CHANGE:  # felt on the cathode, and scooped out
            sludge = 300.0

        hunger = superheat * max(_SATURATED - alumina, 0.0) / 5.5
        sinks = min(0.06 / max(hunger, 0.1) ** 2, 0.6) * fed
        quick = 1 - np.exp(-dt * hunger / 5)
        dissolved = quick * (floating + (fed - sinks) / 2)
        from_sludge = sludge * dt * hunger / 700
        floating += fed - sinks - dissolved
        sludge += sinks - from_sludge
        efficiency = pot.efficiency - 0.04 * (ratio - 2.4) + 0.02 * (gap_cm - 4.4)
        efficiency -= 0.02 * (superheat - 1) + 4e-5 * (sludge - 120) + 0.5 * (quench > 10)
        metal = 0.3356 * 400 * load[step] * dt / 60 * efficiency
        alumina += 100 * (dissolved + from_sludge - 1.889 * metal) / (pot.bath_kg_per_cm * bath_cm)
        alumina = max(alumina, 0.5)
        metal_cm += metal / _KG_PER_CM
        # The anodes burn away about as fast as the metal rises.
        gap_cm += 1.95 * wear * load[step] * dt / 1440 - metal / _KG_PER_CM

        fresh_anode *= 1 - dt / 150  # a cold anode draws little, so the others carry more
        critical = pot.critical * load[step] * (1 + 0.06 * fresh_anode)
        lining = pot.lining_volts + 0.05 * fresh_anode + 5e-5 * sludge
        volts = cell_volts(alumina, critical, gap_cm, ratio, load[step], lining)
        wave += -wave * dt / 15 + pot.noise_volts * np.sqrt(dt / 15) * random.standard_normal()
        volts += wave + pot.noise_volts * (1 + fresh_anode) * random.standard_normal()

        since, quench, last_move = since + dt, quench - dt, last_move + dt
        if alumina < critical + 0.03 and quench <= 0:
            volts += (20 + 15 * random.random()) * min((1 + 2 * random.random()) / dt, 1.0)
            quench, phase, since = 14.0, _OVERFEED, 0.0
            floating, sludge = floating + 0.2 * sludge + 25, 0.8 * sludge  # the beam is pumped
            gap_cm += random.normal(0, 0.05)
        else:  # the controller sees only the voltage, brought to the rated current
            normal = 1.65 + (volts - 1.65) / load[step]
            seen = normal if lowest == np.inf else seen + (normal - seen) * min(dt / 6, 1.0)
            lowest = min(lowest, seen)
            if phase == _UNDERFEED and (seen - lowest > pot.trigger_volts or since > 360):
                # An underfeed that drags on shows a rich or sludgy pot, so its feed is cut.
                trim = min(max(trim - 1e-4 * (since - 75), 0.7), 1.15)
                phase, since = _OVERFEED, 0.0
            elif phase == _OVERFEED and since > pot.overfeed_minutes:
                phase, since = _BASE, 0.0
            elif phase == _BASE and since > 15:
                phase, since, lowest = _UNDERFEED, 0.0, seen
            off = seen - set_volts - 0.05 * fresh_anode
            if not work and last_move > 20 and abs(off) > (0.025 if phase == _BASE else 0.07):
                move_mm = -min(max(off / 0.031, -1.5), 1.5)
                gap_cm += move_mm / 10 * random.normal(1, 0.15)
        if work or move_mm:
            last_move, lowest = 0.0, np.inf
        out[step, 0], out[step, 1], out[step, 2], out[step, 3] = volts, shots, move_mm, work
        out[step, 4], out[step, 6] = alumina, metal_cm
    return out
