"""The tuned constants of the search for cycles. Each is read when it is used."""

#: The log Bayes factor at which a cycle gets half its weight, which is 0 at none and 1 at twice
#: that. One whose period was searched for needs the log of the steps besides.
EVIDENCE = 2.0
#: A few turns are much like drift, and their evidence moves from day to day. So this, over the
#: number of turns, is added to both the evidence at which the weight starts and the half-width.
ONE_TURN_EVIDENCE = 1.5
#: A harmonic's power is taken to be log-uniform over this many powers of e above the noise's.
POWER_RANGE = 8.0
#: The prior chance that a cycle has its harmonic h is this over h.
HARMONIC_CHANCE = 0.9
#: The share of one cycle that a record must span for it to be named, or to enter a regression.
LEAST_SPAN = 0.95
#: The weight of a calendar's cycle rises from 0 at this share of one turn, to 1 at a whole turn.
FIRST_SPAN = 0.7
#: The most harmonics of a cycle that is not a whole number of steps, such as a year of days.
MOST_HARMONICS = 8
#: A harmonic is left out if gaps leave it less than this share of its information.
LEAST_INFORMATION = 0.05
#: A record is closed at a part of a cycle that it never sees, if that is at least this share.
LEAST_CLOSURE = 0.1
#: A cycle gets a mean for each of its places if the record has this many values to a place.
VALUES_A_PLACE = 1.75
#: A record of this many cycles shows how often holidays skip each of their places.
TYPICAL_CYCLES = 100

#: A cycle that the record spans fewer times than this is tested against red noise.
FEW_CYCLES = 8
#: The number of lowest frequencies from which red noise is judged.
RED_NOISE_ORDINATES = 128
#: Elsewhere the noise is judged from at most this many frequencies on either side of a harmonic.
NEIGHBOURS = 24

#: A calendar's cycle is fitted only if a harmonic has this many times the power of its neighbours.
CALENDAR_SCREEN = 8.0
#: Any other is fitted only if a peak has this many times the power of its higher flank.
SEARCH_SCREEN = 25.0
#: The values at each time scale that the screen looks at, and that the test looks at.
SCREEN_LENGTH, TEST_LENGTH = 512, 1024
#: A period is searched for only if the record spans it this many times.
LEAST_CYCLES = 3
#: The most periods that are searched for in one series.
MOST_SEARCHES = 4
#: A peak may belong to a cycle that is up to this many times as long as a known one, or as itself.
MOST_MULTIPLE = 7
#: A period is taken as whole if that moves the cycle's end by less than this share of a turn.
WHOLE_PERIOD = 0.1
#: A peak is no cycle of its own within this share of the distance between another's harmonics.
SIDE_PEAK = 0.02
