/** Line icons on a grid of 16 by 16, as SVG paths. */

const circle = (x: number, y: number, radius: number) =>
  `M${x - radius} ${y}a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;

const RING = circle(8, 8, 6.25);
const PAGE = "M9 1.75H4.25a1 1 0 0 0-1 1v10.5a1 1 0 0 0 1 1h7.5a1 1 0 0 0 1-1V5.5zV5.5h3.75";
const FRAME =
  "M3 2.75h10a1.25 1.25 0 0 1 1.25 1.25v8a1.25 1.25 0 0 1-1.25 1.25H3a1.25 1.25 0 0 1-1.25-1.25V4a1.25 1.25 0 0 1 1.25-1.25";

export const ICONS = {
  add: "M8 2.5v11M2.5 8h11",
  "arrow-down": "M8 3v10M3.75 8.75 8 13l4.25-4.25",
  "arrow-right": "M3 8h10M8.75 3.75 13 8l-4.25 4.25",
  "arrow-up": "M8 13V3M3.75 7.25 8 3l4.25 4.25",
  beaker:
    "M5.25 1.75h5.5M6.25 1.75v4.5L2.7 12.8a1 1 0 0 0 .9 1.45h8.8a1 1 0 0 0 .9-1.45L9.75 6.25v-4.5M4.3 10h7.4",
  cancelled: `${RING}M3.6 12.4l8.8-8.8`,
  check: "M2.75 8.5l3.5 3.5 7-8",
  "chevron-down": "M4.5 6.5 8 10l3.5-3.5",
  "chevron-right": "M6.5 4.5 10 8l-3.5 3.5",
  close: "M4 4l8 8M12 4l-8 8",
  comment:
    "M3 2.75h10a1.25 1.25 0 0 1 1.25 1.25v6a1.25 1.25 0 0 1-1.25 1.25H7.5L4.5 14v-2.75H3a1.25 1.25 0 0 1-1.25-1.25V4a1.25 1.25 0 0 1 1.25-1.25",
  copy: "M5.75 5.75h8v8h-8zM3.75 10.25h-1.5v-8h8v1.5",
  edit: "M2.25 13.75l.75-3.5 7.5-7.5a1.94 1.94 0 0 1 2.75 2.75L5.75 13zM9.5 3.75l2.75 2.75",
  error: `${RING}M5.75 5.75l4.5 4.5M10.25 5.75l-4.5 4.5`,
  file: PAGE,
  history: `${RING}M8 4.5V8l2.5 1.5`,
  image: `${FRAME}M2 11.5 5.5 8l5 5M9 11.25l2-2 3 3${circle(10.5, 6, 0.75)}`,
  info: `${RING}M8 7.5V11M8 5v.2`,
  lightbulb: "M5.75 11.25c0-1.75-2-2.5-2-5.25a4.25 4.25 0 0 1 8.5 0c0 2.75-2 3.5-2 5.25zM6.5 14h3",
  list: "M6 4h8M6 8h8M6 12h8M2.25 4H3M2.25 8H3M2.25 12H3",
  mention: `${circle(8, 8, 2.5)}M10.5 5.5v3.25a1.875 1.875 0 0 0 3.75 0V8a6.25 6.25 0 1 0-3 5.34`,
  "new-file": `${PAGE}M8 7.75v4M6 9.75h4`,
  pass: `${RING}M5.25 8.25l2 2 3.5-4.25`,
  pause: `${RING}M6.5 5.75v4.5M9.5 5.75v4.5`,
  pending: RING,
  question: `${RING}M6.25 6.25a1.75 1.75 0 1 1 2.6 1.53C8.3 8.1 8 8.4 8 9M8 11.2v.2`,
  review: `${circle(4, 3.5, 1.75)}${circle(4, 12.5, 1.75)}${circle(12, 12.5, 1.75)}M4 5.25v5.5M12 10.75V5.5a2 2 0 0 0-2-2H8M9.5 1.75 7.75 3.5 9.5 5.25`,
  running: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  search: `${circle(7, 7, 4.75)}M10.5 10.5 14 14`,
  shield:
    "M8 1.75c1.5 1.2 3.2 1.75 5.25 1.75v4c0 3.25-2 5.5-5.25 6.75C4.75 13 2.75 10.75 2.75 7.5v-4C4.8 3.5 6.5 2.95 8 1.75",
  stack: "M8 1.75 14.25 5 8 8.25 1.75 5zM1.75 8 8 11.25 14.25 8M1.75 11 8 14.25 14.25 11",
  stop: "M4 4h8v8H4z",
  target: `${RING}${circle(8, 8, 2.5)}`,
  terminal: `${FRAME}M4.75 6l2 2-2 2M8.5 10.25h2.75`,
  tool: "M6 1.75v3M10 1.75v3M4 4.75h8v2.5a4 4 0 0 1-8 0zM8 11.25v3",
  trash: "M2.5 4h11M6 4V2h4v2M3.75 4l.75 10h7l.75-10",
  undo: "M5.5 2.5 2.5 5.5l3 3M2.5 5.5h7a4 4 0 0 1 0 8H6",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.2",
};

export type IconName = keyof typeof ICONS;
