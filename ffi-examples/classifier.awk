# Makes up the int8 softmax outputs of a network that tells three sounds apart, and is often wrong.
# Usage: awk -v seed=N [-v rows=N] -f classifier.awk

# Park and Miller's generator, because each awk has its own rand().
function uniform() {
  seed = seed * 16807 % 2147483647
  return seed / 2147483647
}

BEGIN {
  rows = rows ? rows : 3000
  split("quiet speech music", names)
  print "quiet,speech,music,truth"
  for (row = 0; row < rows; row++) {
    if (left-- <= 0) {
      truth = 1 + (truth + int(2 * uniform())) % 3
      left = 30 + int(50 * uniform())
    }
    sum = 0
    for (k = 1; k <= 3; k++) {
      odds[k] = exp(4 * (uniform() + uniform()) + (k == truth ? 2.4 : 0))
      sum += odds[k]
    }
    for (k = 1; k <= 3; k++) printf "%d,", int(255 * odds[k] / sum) - 128
    print names[truth]
  }
}
