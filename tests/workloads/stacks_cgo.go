// Adds calls into C, and back, to stacks.go.
package main

/*
void callback(void);

__attribute__((noinline)) static unsigned long c_leaf(unsigned long s)
{
	for (int i = 0; i < 100000; i++)
		s = s * 6364136223846793005UL + (s >> 7);
	return s;
}

static inline unsigned long c_work(unsigned long s) { return c_leaf(s) | 1; }
static inline void c_call_back(void) { callback(); }
*/
import "C"

//export callback
func callback() { sum = work(sum) }

//go:noinline
func callC() { sum = uint64(C.c_work(C.ulong(sum))) }

//go:noinline
func callBack() { C.c_call_back() }

func init() { turns["cgo"] = [2]func(){callC, callBack} }
