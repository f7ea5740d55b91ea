import {make} from './dom.js';
import {clock, day, number, ZONE} from './format.js';
import {card} from './parts.js';

/** @type {typeof import('chart.js').Chart} */
const Chart = Reflect.get(window, 'Chart');

const INKS = ['accent', 'second', 'good', 'bad', 'faint'];

/** @param {string} name */
const color = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/**
 * @param {string} title
 * @param {'line' | 'bar'} type
 * @param {(value: number) => string} format
 */
export function chart(title, type, format = number, axisTitle = '') {
  const canvas = make('canvas');
  canvas.setAttribute('role', 'img');
  canvas.ariaLabel = title;
  /** @type {import('chart.js').Chart | undefined} */
  let drawn;

  /**
   * @param {string[]} labels
   * @param {Record<string, (number | null)[]>} series
   */
  function draw(labels, series) {
    if (!canvas.isConnected) return;
    const datasets = Object.entries(series).map(([label, data], index) => {
      const ink = color(INKS[index % INKS.length]);
      return {label, data, borderColor: ink, backgroundColor: ink, borderWidth: type === 'line' ? 2 : 0, pointRadius: 1.5};
    });
    drawn ??= new Chart(canvas, {type, data: {datasets: []}});
    drawn.data = {labels, datasets};
    drawn.options = {
      animation: false,
      maintainAspectRatio: false,
      interaction: {mode: 'index', intersect: false},
      plugins: {
        legend: {display: datasets.length > 1, align: 'end', labels: {color: color('faint'), boxWidth: 12}},
        tooltip: {callbacks: {label: (point) => `${point.dataset.label}: ${format(point.parsed.y)}`}},
      },
      scales: {
        x: {
          title: {display: axisTitle !== '', text: axisTitle, color: color('faint'), padding: 0},
          grid: {display: false},
          ticks: {color: color('faint'), maxRotation: 0, autoSkipPadding: 24},
        },
        y: {
          beginAtZero: true,
          grid: {color: color('line')},
          ticks: {color: color('faint'), maxTicksLimit: 6, callback: (value) => format(Number(value))},
        },
      },
    };
    drawn.update();
  }
  return {element: card(title, make('div', 'chart', canvas)), draw};
}

/**
 * @param {string} title
 * @param {'line' | 'bar'} type
 * @param {(value: number) => string} [format]
 */
export function timeChart(title, type, format) {
  const {element, draw} = chart(title, type, format, `Time in ${ZONE}`);
  /** @type {typeof draw} */
  function drawOver(times, series) {
    const isLong = Date.parse(times[times.length - 1]) - Date.parse(times[0]) >= 86_400_000;
    draw(times.map((time) => (isLong ? `${day(time)} ${clock(time)}` : clock(time))), series);
  }
  return {element, draw: drawOver};
}

// Chart.js keeps each chart until it is told otherwise.
export function dropUnusedCharts() {
  for (const one of Object.values(Chart.instances)) if (!one.canvas.isConnected) one.destroy();
}
