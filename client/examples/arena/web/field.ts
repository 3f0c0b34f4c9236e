// Draws what a player sees, with the player in the middle.

import type { Table } from "orrery";

/** As far as the query `nearby` lets anyone see. */
export const SIGHT = 50;
const GRID = 10;

export function draw(context: CanvasRenderingContext2D, nearby: Table, me: string): void {
  const [xs, ys] = [nearby.values("Position.x", "f32"), nearby.values("Position.y", "f32")];
  const [hp, users] = [nearby.column("Health.hp"), nearby.column("Account.user")];
  const self = [...users].indexOf(me);
  const side = context.canvas.width;
  const scale = side / (2 * SIGHT);
  const [left, top] = [(xs[self] ?? 0) - SIGHT, (ys[self] ?? 0) - SIGHT];

  context.fillStyle = "#181c24";
  context.fillRect(0, 0, side, side);
  context.fillStyle = "#272d39";
  for (let line = 0; line <= 2 * SIGHT + GRID; line += GRID) {
    context.fillRect((line - (left % GRID)) * scale, 0, 2, side);
    context.fillRect(0, (line - (top % GRID)) * scale, side, 2);
  }

  Object.assign(context, {
    font: `${(14 * side) / context.canvas.clientWidth}px system-ui, sans-serif`,
    textAlign: "center",
  });
  for (let row = 0; row < nearby.length; row++) {
    const [x, y] = [(xs[row]! - left) * scale, (ys[row]! - top) * scale];
    const [health, user] = [hp.get(row) as number | null, users.get(row) as string | null];
    // A bullet has no health, and a drone no user.
    context.fillStyle =
      health === null
        ? "#ffe27a"
        : row === self
          ? "#6aa5ff"
          : user === null
            ? "#8d98a9"
            : "#ff8a54";
    context.beginPath();
    context.arc(x, y, (health === null ? 0.5 : 1.6) * scale, 0, 2 * Math.PI);
    context.fill();
    if (health !== null && health < 100)
      context.fillRect(x - 2 * scale, y + 2.4 * scale, (4 * scale * health) / 100, 4);
    if (user !== null) context.fillText(user, x, y - 2.6 * scale, 20 * scale);
  }
}
