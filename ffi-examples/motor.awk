# Makes up a log of a motor that idles and works by turns, and slowly warms.
# With faults=1, its bearing runs rough for a while, and later its current sensor sticks.
# Usage: awk -v seed=N [-v rows=N] [-v faults=1] -f motor.awk

# Park and Miller's generator, because each awk has its own rand().
function uniform() {
  seed = seed * 16807 % 2147483647
  return seed / 2147483647
}

# Roughly Gaussian, with a standard deviation of 1.
function noise() {
  return 2 * (uniform() + uniform() + uniform() - 1.5)
}

BEGIN {
  rows = rows ? rows : 6000
  print "current,vibration,temperature" (faults ? ",fault" : "")
  for (row = 0; row < rows; row++) {
    if (left-- <= 0) {
      working = !working
      left = 50 + int(70 * uniform())
    }
    rough = faults && row >= 0.3 * rows && row < 0.45 * rows
    stuck = faults && row >= 0.7 * rows && row < 0.85 * rows
    if (!stuck) current = (working ? 3.2 : 1.1) + 0.15 * noise()
    vibration = (working ? 0.45 : 0.2) + (rough ? 0.08 : 0) + 0.03 * noise()
    warmth += 0.002 + 0.03 * noise()
    printf "%.2f,%.3f,%.2f", current, vibration, 35 + warmth
    print faults ? "," (rough ? "bearing" : stuck ? "sensor" : "none") : ""
  }
}
