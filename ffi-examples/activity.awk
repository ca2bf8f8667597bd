# Makes up a log for activity.c: a wrist's acceleration in mg, with its own tilt for each wearer.
# Usage: awk -v seed=N [-v people=N] [-v least=ROWS] -f activity.awk
# Each activity lasts from `least` rows to twice as many.

# Park and Miller's generator, because each awk has its own rand().
function uniform() {
  seed = seed * 16807 % 2147483647
  return seed / 2147483647
}

BEGIN {
  people = people ? people : 6
  least = least ? least : 300
  split("sit stand walk stairs jog kick", names)
  split("5 25 200 250 900 500", swings)
  split("0.1 0.2 0.6 0.4 0.9 1.8", paces)
  print "person,x,y,z,activity"
  for (person = 1; person <= people; person++) {
    tilt = 300 * uniform()
    for (visit = 0; visit < 8; visit++) {
      kind = 1 + (kind + int(5 * uniform())) % 6
      for (rows = least + int(least * uniform()); rows > 0; rows--) {
        printf "%d,", person
        for (axis = 0; axis < 3; axis++) {
          swing = swings[kind] * (sin(paces[kind] * rows + axis * kind) + 0.3 * uniform())
          printf "%d,", (axis == 1 ? -900 : tilt) + swing + 6 * uniform()
        }
        print names[kind]
      }
    }
  }
}
