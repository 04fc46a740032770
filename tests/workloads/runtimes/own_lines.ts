// Spends three quarters of its time on one line and a quarter on another. Its types move every line when it is compiled.
interface Work {
  rounds: number;
  value: number;
}

function heavy({ rounds, value }: Work): number {
  for (let i = 0; i < 3 * rounds; i++) value = Math.imul(value, value) + i | 0; // three quarters
  return value;
}

function light({ rounds, value }: Work): number {
  for (let i = 0; i < rounds; i++) value = Math.imul(value, value) + i | 0; // one quarter
  return value;
}

function both(rounds: number, value: number): number {
  return light({ rounds, value: heavy({ rounds, value }) }); // the caller
}

let value = 1;
for (let i = 0; i < 3000; i++) value = both(1000, value);
console.log("ready");
for (const end = Date.now() + 120000; Date.now() < end; ) value = both(20000, value);
