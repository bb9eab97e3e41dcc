// The alarm's tones. A browser plays none until it has had a click or a key.

export const SUSPECT_HZ = [880, 660, 880, 660];
export const NOTICE_HZ = [520, 520];
const STEP_S = 0.22; // from one tone's start to the next
const TONE_S = 0.18;
const VOLUME = 0.35; // of full scale

const audio = new AudioContext();
let soundedAt = 0;

export const isAllowed = () => audio.state === "running";
export const quietMs = () => Date.now() - soundedAt;

/** Plays a tone of each frequency, one after the other. */
export function beep(frequencies) {
  if (!isAllowed()) return;
  frequencies.forEach((frequency, index) => {
    const tone = new OscillatorNode(audio, { frequency, type: "triangle" });
    const start = audio.currentTime + index * STEP_S;
    tone.connect(new GainNode(audio, { gain: VOLUME })).connect(audio.destination);
    tone.start(start);
    tone.stop(start + TONE_S);
  });
  soundedAt = Date.now();
}

for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => audio.resume());
