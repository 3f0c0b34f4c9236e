// Turns keys, the mouse and fingers into steering and shots.

type Direction = [x: number, y: number];

const KEYS = new Map<string, Direction>([
  ["ArrowLeft", [-1, 0]],
  ["KeyA", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["KeyD", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["KeyW", [0, -1]],
  ["ArrowDown", [0, 1]],
  ["KeyS", [0, 1]],
]);

export function listen(
  field: HTMLElement,
  send: (procedure: "steer" | "shoot", toward: Direction) => void,
): void {
  const held = new Set<string>();
  let facing: Direction = [1, 0];
  const steer = (): void => {
    const sum = (axis: 0 | 1): number =>
      [...held].reduce((total, key) => total + KEYS.get(key)![axis], 0);
    if (sum(0) !== 0 || sum(1) !== 0) facing = [sum(0), sum(1)];
    send("steer", [sum(0), sum(1)]);
  };
  field.onkeydown = (event) => {
    if (event.code !== "Space" && !KEYS.has(event.code)) return;
    event.preventDefault();
    if (event.code === "Space") return send("shoot", facing);
    if (event.repeat) return;
    held.add(event.code);
    steer();
  };
  field.onkeyup = (event) => void (held.delete(event.code) && steer());
  field.onblur = () => {
    held.clear();
    steer();
  };

  const toward = (event: MouseEvent): Direction => [
    event.offsetX - field.clientWidth / 2,
    event.offsetY - field.clientHeight / 2,
  ];
  field.onclick = (event) => send("shoot", toward(event));
  field.onpointermove = (event) =>
    void (event.pointerType === "touch" && send("steer", toward(event)));
  field.onpointerup = (event) => void (event.pointerType === "touch" && steer());
}
