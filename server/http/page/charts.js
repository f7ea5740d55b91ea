import {number} from './format.js';
import {card, make} from './parts.js';

/** @type {typeof import('chart.js').Chart} */
const Chart = Reflect.get(window, 'Chart');

/** @param {string} name */
const color = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/**
 * @param {string} title
 * @param {'line' | 'bar'} type
 * @param {(value: number) => string} format
 */
export function chart(title, type, format = number) {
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
      const ink = color(index === 0 ? 'accent' : 'second');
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
        x: {grid: {display: false}, ticks: {color: color('faint'), maxRotation: 0, autoSkipPadding: 24}},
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

// Chart.js keeps each chart until it is told otherwise.
export const dropCharts = () => Object.values(Chart.instances).forEach((one) => one.destroy());
