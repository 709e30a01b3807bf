//! PNG grids, read back pixel by pixel, and SVG charts.

use beliefnet::data::Kind;
use beliefnet::eval::Moments;
use beliefnet::plot::{self, Grid};
use beliefnet::train::History;

use super::*;

const BLACK: [u8; 3] = [0; 3];
const WHITE: [u8; 3] = [255; 3];

/// The rows of pixels, without those of the background.
fn pixels(grid: Grid) -> Vec<Vec<[u8; 3]>> {
    let png = std::io::Cursor::new(grid.to_png().unwrap());
    let mut reader = png::Decoder::new(png).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut bytes).unwrap().width as usize;
    let all = bytes.as_chunks().0;
    let drawn = |line: &[[u8; 3]]| line.iter().copied().filter(|&pixel| pixel != all[0]).collect();
    all.chunks(width).map(drawn).filter(|line: &Vec<_>| !line.is_empty()).collect()
}

fn size(grid: Grid) -> (usize, usize) {
    let pixels = pixels(grid);
    (pixels.len(), pixels[0].len())
}

#[test]
fn cells_fill_an_image_row_by_row_without_the_label() {
    let data = table(&[[0.0, 4.0, 2.0, 4.0, GAP, 0.0]]).with_kinds(Kind::Intensity { max: 4.0 });
    let grid = plot::images(&data.unwrap().with_labels("class", ["a"]).unwrap()).unwrap();
    let drawn = pixels(grid.clone().shape(2, 3).scale(1));
    let missing = drawn[1][1];
    assert_eq!(drawn, [[BLACK, WHITE, [128; 3]], [WHITE, missing, BLACK]]);
    assert!(missing[0] > missing[2] + 100, "a missing cell is no shade of grey");
    assert_eq!(size(grid.shape(3, 2)), (66, 44));
}

#[test]
fn real_rows_side_by_side_share_a_scale() {
    let (wide, narrow) = (table(&[[-10.0], [10.0]]), table(&[[5.0], [GAP]]));
    let drawn = pixels(plot::side_by_side([&wide, &narrow]).unwrap().scale(1).columns(1));
    assert_eq!((&drawn[0][..], drawn[1][0]), (&[BLACK, [191; 3]][..], WHITE));
}

#[test]
fn filters_are_red_for_positive_and_blue_for_negative() {
    let mut rbm = Rbm::new(Units::sigmoid(4), Units::sigmoid(1)).unwrap();
    house::set(&mut rbm, "weight", &[2.0, 0.0, 0.0, -2.0]).unwrap();
    house::set(&mut rbm, "visible_bias", &[1.0; 4]).unwrap();
    let net = BeliefNet::new(rbm);
    let drawn = pixels(plot::filters(&net).unwrap().scale(1));
    assert_eq!((drawn[0][1], drawn[1][0]), (WHITE, WHITE));
    assert!(drawn[0][0][0] > drawn[0][0][2] && drawn[1][1][2] > drawn[1][1][0]);
    assert_eq!(pixels(plot::filters(&net.to_autoencoder().unwrap()).unwrap().scale(1)), drawn);
}

#[test]
fn a_labelled_net_is_drawn_in_every_way() {
    let (data, rng) = (datasets::labelled_digits(), &mut rng(1));
    let few = data.select(0..3).unwrap();
    for layers in [BeliefNet::builder(&data), BeliefNet::builder(&data).sigmoid(6)] {
        let net = layers.rbm(6).label("digit").build(rng).unwrap();
        assert_eq!(size(plot::filters(&net).unwrap().scale(1).columns(3)), (16, 24));
        assert_eq!(size(plot::samples(&net, 4, rng).unwrap().scale(2).columns(4)), (16, 64));
        assert_eq!(size(plot::gibbs_chains(&net, &few, rng).unwrap().scale(1)), (24, 88));
        let pairs = pixels(plot::reconstructions(&net, &few).unwrap().scale(1).columns(1));
        let originals: Vec<_> = pairs.iter().map(|line| &line[..8]).collect();
        assert_eq!(originals, pixels(plot::images(&few).unwrap().scale(1).columns(1)));
    }
}

#[test]
fn a_missing_cell_stays_marked_beside_its_reconstruction() {
    let net = BeliefNet::new(Rbm::new(Units::sigmoid(1), Units::sigmoid(1)).unwrap());
    let gap = table(&[[GAP]]);
    let marked = pixels(plot::images(&gap).unwrap().scale(1))[0][0];
    assert_eq!(pixels(plot::reconstructions(&net, &gap).unwrap().scale(1)), [[marked, [128; 3]]]);
}

#[test]
fn a_chain_keeps_its_story_for_a_while() {
    let net = house::net_with_memory([0.999999, 0.000001]).unwrap();
    let frames = net.gibbs_chains(&house::jumps(1).unwrap(), &[1, 50], &mut rng(1)).unwrap();
    assert!(frames.iter().all(|frame| (frame.to_rows()[0] - 0.5).abs() < 1e-3));
    assert_refused(net.gibbs_chains(&all_rows(1), &[2, 2], &mut rng(1)), "above 2");
}

#[test]
fn curves_have_a_panel_for_each_stage_and_a_plain_title() {
    let data = all_rows(3);
    let mut net = BeliefNet::builder(&data).sigmoid(2).rbm(2).build(&mut rng(1)).unwrap();
    let mut trainer = Trainer::new(Greedy::new(Exact)).epochs(1).validation(&data);
    let mut history = trainer.fit(&mut net, &data, &mut rng(1)).unwrap();
    history.epochs[0].train = f64::NAN;
    let svg = plot::curves(&history).unwrap().title("<b>A & B</b>\0").to_svg().unwrap();
    assert_eq!((svg.matches("Stage").count(), svg.matches("validation").count()), (2, 2));
    assert!(svg.contains("&lt;b&gt;A &amp; B") && !svg.contains("<b>") && !svg.contains('\0'));
}

#[test]
fn moments_are_drawn_even_with_no_pairs() {
    let svg =
        |data: &Dataset| plot::moments(&Moments::compare(data, data).unwrap()).to_svg().unwrap();
    assert!(svg(&datasets::digits()).contains("Pair covariances: r = 1.000"));
    assert_eq!(svg(&all_rows(1)).matches("<circle").count(), 1);
}

#[test]
fn pictures_are_saved_or_refused_with_the_cause() {
    let (folder, grid) = (tempfile::tempdir().unwrap(), plot::images(&all_rows(4)).unwrap());
    grid.save(folder.path().join("rows.png")).unwrap();
    assert_eq!(std::fs::read(folder.path().join("rows.png")).unwrap(), grid.to_png().unwrap());
    assert_refused(grid.save(folder.path().join("rows.svg")), ".png");
    assert_refused(grid.save(folder.path().join("absent/rows.png")), "absent");
    assert_refused(grid.clone().shape(usize::MAX, 2).to_png(), "do not fill");
    assert_refused(grid.clone().columns(0).to_png(), "columns");
    assert_refused(grid.scale(0).to_png(), "scale");
    assert_refused(plot::images(&all_rows(3)).unwrap().to_png(), "shape(height, width)");
    assert_refused(plot::images(&datasets::digits()).unwrap().scale(256).to_png(), "too large");
    assert_refused(plot::side_by_side([&all_rows(1), &all_rows(2)]), "rows");
    assert_refused(plot::curves(&History::default()), "empty");
    let directed = house::net([0.5; 2]).unwrap();
    assert_refused(plot::gibbs_chains(&directed, &all_rows(1), &mut rng(1)), "undirected");
}
