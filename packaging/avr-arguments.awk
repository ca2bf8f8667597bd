# Reads LLVM IR, and fails if a function has more arguments than AVR's 18 bytes of registers hold.
# LLVM looks for the others as if a return address had two bytes, and an ATmega2560's has three.
/^define/ {
  name = list = $0
  sub(/^[^@]*@/, "", name); sub(/\(.*/, "", name)
  sub(/^[^@]*@[^(]*\(/, "", list)
  while (gsub(/\([^()]*\)/, "", list)) {}
  sub(/\).*/, "", list)
  bytes = 0
  for (left = split(list, arguments, ", "); left > 0; left--) {
    bytes += arguments[left] ~ /^(ptr|i1|i8|i16)( |$)/ ? 2 : arguments[left] ~ /^(float|i24|i32)( |$)/ ? 4 : 8
  }
  if (bytes > 18) { print "This Rust would miscompile " name " for an ATmega2560" > "/dev/stderr"; failed = 1 }
}
END { exit failed }
