# Draws the tables that sketchd_accuracy wrote.
# Usage: gnuplot -c plots.gp TABLE_DIR PLOT_DIR

table(name) = ARG1 . "/" . name . ".tsv"
picture(name) = ARG2 . "/" . name . ".svg"

# An opaque background, so that the plots can be read on a dark page.
set terminal svg size 720,360 font "sans-serif,13" background "white"
set datafile separator tab
set datafile columnheaders
set key above Left reverse samplen 2 width 1
set border 3 linecolor "#555555"
set tics nomirror
set grid linetype 1 linecolor "#e6e6e6"
set errorbars small
set pointintervalbox 0.01
set rmargin 4

# Okabe and Ito's colours, and shapes that differ too.
set style line 1 linecolor "#0072b2" pointtype 7 pointsize 0.5
set style line 2 linecolor "#009e73" pointtype 9 pointsize 0.7
set style line 3 linecolor "#cc79a7" pointtype 5 pointsize 0.5
set style line 4 linecolor "#555555" linewidth 1.5
set style line 5 linecolor "#d55e00" linewidth 2 dashtype 2
theory = "with lines linestyle 4"
promise = "with lines linestyle 5 title 'promise'"

# Bars are two standard errors of the measurement itself.
rate_bar(rate) = 2 * sqrt(rate / column("probes"))
rms_bar(rms) = 2 * rms / sqrt(2 * column("runs"))

set ylabel "false-positive rate"
set yrange [0:1.1e-3]
set format y "%.4f"
do for [name in "bloom cuckoo window"] {
  set output picture(name)
  if (name eq "window") {
    unset logscale x
    set xlabel "minutes"
    set xrange [0:240]
    set xtics 30
    set xtics add ("120 (burst)" 120)
  } else {
    set logscale x
    set xlabel "items added"
    set xrange [23e3:3.5e6]
    set xtics ("25k" 25e3, "100k (capacity)" 1e5, "400k" 4e5, "800k" 8e5, \
               "1.6M" 16e5, "3.2M" 32e5)
  }
  plot table(name) using "step":"promise" @promise, \
    "" using "step":"reported" @theory title "reported", \
    "" using "step":"measured":(rate_bar(column("measured"))) \
      with yerrorbars linestyle 1 title "measured"
}

set output picture("countmin")
set logscale xy
set xrange [8e-6:1.25e-2]
set autoscale y
unset xtics
set xtics nomirror 10
set format x "1e%T"
set format y "%g"
set xlabel "error"
set ylabel "overcount"
plot table("countmin") using "error":"promise" @promise, \
  "" using "error":"row_mean" @theory title "theory", \
  "" using "error":"p99" with points linestyle 2 title "p99", \
  "" using "error":"mean" with points linestyle 1 title "mean"

set output picture("topk")
set format x "%g"
set xrange [45:5500]
set yrange [0.5:1e4]
set xtics (50, 100, 200, 500, 1000, 2000, 5000)
set xlabel "k"
set ylabel "count"
plot table("topk") using "k":"promise" @promise, \
  "" using "k":"widest_gap" @theory title "widest gap", \
  "" using "k":"worst_error" with points linestyle 1 title "worst error"

set output picture("tdigest")
unset logscale x
# Log-odds, which spread out both tails.
odds(q) = log(q / (1 - q))
set xrange [-10:10]
set autoscale y
set xtics ()
set for [q in "0.0001 0.001 0.01 0.1 0.5 0.9 0.99 0.999 0.9999"] \
  xtics add (q odds(real(q)))
set format y "1e%T"
set xlabel "quantile"
set ylabel "error in rank"
plot table("tdigest") using (odds($1)):"reported" \
    with lines linestyle 5 title "reported", \
  "" using (odds($1)):"half_centroid" @theory title "theory", \
  "" using (odds($1)):"worst" with points linestyle 2 title "worst", \
  "" using (odds($1)):"mean" with points linestyle 1 title "mean"

unset logscale y
set format y "%.3f"
do for [name in "hll minhash"] {
  set output picture(name)
  if (name eq "hll") {
    set logscale x
    set xrange [8:1.25e6]
    unset xtics
    set xtics nomirror 10
    set format x "1e%T"
    set yrange [0:0.022]
    set xlabel "distinct items"
    set ylabel "RMS relative error"
  } else {
    unset logscale x
    set xrange [0:1]
    set xtics 0.1
    set format x "%g"
    set yrange [0:0.011]
    set xlabel "true Jaccard similarity"
    set ylabel "RMS error"
  }
  plot table(name) using "truth":"promise" @promise, \
    "" using "truth":"theory" @theory title "theory", \
    "" using "truth":"measured":(rms_bar(column("measured"))) \
      with yerrorbars linestyle 1 title "measured"
}

set output picture("lsh")
set xrange [0.35:1]
set yrange [-0.02:1.02]
set format y "%g"
set ylabel "share of pairs found"
set samples 200
# The chance that an estimate from 512 independent bins reaches the threshold.
found(s, t) = s >= 1 ? 1 : norm((s - t) / sqrt(s * (1 - s) / 512))
thresholds = "0.5 0.8 0.9"
set style line 5 dashtype solid
# A curve must pass under the mark on its left, and over the one on its right.
set for [t in thresholds] arrow from t - 0.05, 0.05 to t - 0.05, 0.2 \
  nohead linestyle 5
set for [t in thresholds] arrow from t + 0.05, 0.95 to t + 0.05, 0.8 \
  nohead linestyle 5
plot keyentry @promise, \
  for [i = 1:3] found(x, real(word(thresholds, i))) @theory \
    title (i == 1 ? "theory" : ""), \
  for [i = 1:3] table("lsh") using 1:i + 1 with points linestyle i \
    title "at " . word(thresholds, i)
