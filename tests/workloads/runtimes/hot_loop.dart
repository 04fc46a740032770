// A loop that the Dart VM compiles.
@pragma('vm:never-inline')
int work(int s) {
  for (var i = 0; i < 100000; i++) s = (s * 31 + i) & 0xffff;
  return s;
}

void main() {
  var s = 1;
  for (var i = 0; i < 100; i++) s = work(s);
  print('ready');
  while (s >= 0) s = work(s);
}
