//! Laying out small images in one PNG.

use std::path::Path;

use crate::error::{Error, Result};

/// The most pixels in a picture.
const MOST_PIXELS: u64 = 1 << 27;
/// Small images are enlarged to about this many pixels a side.
const COMFORTABLE_SIDE: usize = 64;
/// They are not enlarged to make a picture wider than this.
const COMFORTABLE_WIDTH: usize = 1600;
/// The pixels between neighbours. Groups have four times as many between them.
const GAP: usize = 2;

type Colour = [u8; 3];
const BACKGROUND: Colour = [96, 108, 124];
const MISSING: Colour = [204, 128, 60];

/// How values become colours.
#[derive(Clone, Copy, Debug)]
pub(super) enum Palette {
    /// Black at 0 and white at 1.
    Grey,
    /// Blue at −1, white at 0 and red at 1.
    Diverging,
}

impl Palette {
    fn colour(self, value: f32) -> Colour {
        let (from, to, share): (Colour, Colour, f32) = match self {
            _ if value.is_nan() => return MISSING,
            Self::Grey => ([0; 3], [255; 3], value),
            Self::Diverging if value < 0.0 => ([255; 3], [20, 80, 160], -value),
            Self::Diverging => ([255; 3], [178, 24, 43], value),
        };
        let mix = |from: f32, to: f32| (from + share.clamp(0.0, 1.0) * (to - from)).round() as u8;
        [0, 1, 2].map(|channel| mix(from[channel].into(), to[channel].into()))
    }
}

/// Images of one size in rows and columns, to be saved as a PNG.
///
/// ```no_run
/// use beliefnet::{datasets, plot};
///
/// plot::images(&datasets::digits())?.shape(8, 8).columns(25).save("digits.png")?;
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "a picture does nothing until it is saved"]
pub struct Grid {
    /// At least one, and all of one length that is not 0.
    images: Vec<Vec<f32>>,
    palette: Palette,
    /// How many images in a row belong together.
    group: usize,
    shape: Option<(usize, usize)>,
    columns: Option<usize>,
    scale: Option<usize>,
}

impl Grid {
    pub(super) fn new(images: Vec<Vec<f32>>, palette: Palette, group: usize) -> Self {
        Self { images, palette, group, shape: None, columns: None, scale: None }
    }

    /// Sets each image's height and width, which are equal by default. Cells fill it row by row.
    pub fn shape(self, height: usize, width: usize) -> Self {
        Self { shape: Some((height, width)), ..self }
    }

    /// Sets how many images stand in a row, counting those that are side by side as one. By default
    /// the picture is a little wider than it is tall.
    pub fn columns(self, columns: usize) -> Self {
        Self { columns: Some(columns), ..self }
    }

    /// Draws each cell as `scale` × `scale` pixels. By default small images are enlarged.
    pub fn scale(self, scale: usize) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Writes the picture to a PNG file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        super::write(path.as_ref(), "png", &self.to_png()?)
    }

    /// The bytes of the PNG file.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        let canvas = self.paint()?;
        let mut bytes = Vec::new();
        let mut encoder =
            png::Encoder::new(&mut bytes, canvas[0].len() as u32, canvas.len() as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(canvas.concat().as_flattened()))
            .map_err(|error| Error::Unsupported(format!("the PNG cannot be encoded: {error}")))?;
        Ok(bytes)
    }

    fn checked_shape(&self) -> Result<(usize, usize)> {
        let cells = self.images[0].len();
        let (height, width) = self.shape.unwrap_or((cells.isqrt(), cells.isqrt()));
        if height.checked_mul(width) == Some(cells) {
            return Ok((height, width));
        }
        Err(Error::Unsupported(format!(
            "{cells} cells do not fill an image of {height} × {width}: give its `shape(height, \
             width)`, or drop columns that are not pixels with `without`"
        )))
    }

    /// The rows of pixels.
    fn paint(&self) -> Result<Vec<Vec<Colour>>> {
        let (height, width) = self.checked_shape()?;
        let groups = self.images.len() / self.group;
        let square = (groups as f64 * height as f64 / (self.group * width) as f64).sqrt();
        let columns = self.columns.unwrap_or((1.25 * square).round().max(1.0) as usize).min(groups);
        Error::check_count("the number of columns", columns)?;
        let fitting = COMFORTABLE_WIDTH / (columns * self.group * width);
        let enlarged = COMFORTABLE_SIDE.div_ceil(height.max(width));
        let scale = self.scale.unwrap_or(enlarged.min(fitting).max(1));
        Error::check_setting("scale", scale, (1..=256).contains(&scale), "from 1 to 256")?;

        let margin = if self.group > 1 { 4 * GAP } else { GAP };
        let step = width * scale + GAP;
        let across = self.group * step - GAP + margin;
        let down = height * scale + margin;
        let full_width = margin + columns * across;
        let full_height = margin + groups.div_ceil(columns) * down;
        let pixels = (full_width as u64).saturating_mul(full_height as u64);
        Error::check_limit("the number of pixels in the picture", pixels, MOST_PIXELS)?;

        let mut canvas = vec![vec![BACKGROUND; full_width]; full_height];
        for (index, image) in self.images.iter().enumerate() {
            let group = index / self.group;
            let member = index % self.group;
            let left = margin + group % columns * across + member * step;
            let lines = &mut canvas[margin + group / columns * down..][..height * scale];
            for (y, line) in lines.iter_mut().enumerate() {
                let cells = &image[y / scale * width..][..width];
                for (pixels, &cell) in line[left..].chunks_mut(scale).zip(cells) {
                    pixels.fill(self.palette.colour(cell));
                }
            }
        }
        Ok(canvas)
    }
}

impl std::fmt::Debug for Grid {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Grid({} images of {} cells)", self.images.len(), self.images[0].len())
    }
}
