// Runs a flash image on rp2040js for a while, with its UART on standard output.
const { Simulator, ConsoleLogger, LogLevel } = require('rp2040js');

const APPLICATION = 0x10000100; // Past the second-stage boot loader.
const simulator = new Simulator();
const chip = simulator.rp2040;
chip.logger = new ConsoleLogger(LogLevel.Error);
chip.flash.set(require('fs').readFileSync(process.argv[2]));
// A stand-in boot ROM: its look-up function returns a function that does nothing.
new Uint16Array(chip.bootrom.buffer).set([0x21, 0, 0, 0, 0x2025, 0x4770, 0x4770], 12);
chip.uart[0].onByte = (byte) => process.stdout.write(String.fromCharCode(byte));

let isRunning = true;
chip.onBreak = () => (isRunning = false);
chip.core.VTOR = APPLICATION;
chip.core.SP = chip.readUint32(APPLICATION);
chip.core.PC = chip.readUint32(APPLICATION + 4) & ~1;
for (let step = 0; isRunning && step < 2e7; step++) {
  simulator.clock.tick(8 * chip.core.executeInstruction());
}
