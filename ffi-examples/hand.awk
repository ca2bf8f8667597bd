# Makes up a log for hand.c: each gesture is a wave of its own, with a resting hand between them.
# Usage: awk -v seed=N [-v gestures=N] -f hand.awk

# Park and Miller's generator, because each awk has its own rand().
function uniform() {
  seed = seed * 16807 % 2147483647
  return seed / 2147483647
}

function rows(class, steps,    t, axis) {
  for (t = 0; t < steps; t++) {
    for (axis = 1; axis <= 5; axis++) {
      printf "%d,", (class ? 900 * sin((class + axis) * t / steps + class * axis) : 0) + 500 * (uniform() - 0.5)
    }
    print class ? "wave" class : "none"
  }
}

BEGIN {
  gestures = gestures ? gestures : 3
  print "ax,ay,az,gx,gy,gesture"
  for (take = 0; take < 12 * gestures; take++) {
    rows(0, 20 + int(80 * uniform()))
    rows(1 + take % gestures, 70 + int(50 * uniform()))
  }
}
