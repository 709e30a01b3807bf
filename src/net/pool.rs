//! Keeping the ranks of a cluster on one model: equal parameters, and summed gradients.

use smallvec::SmallVec;

use super::{Gradients, Part, Parts};
use crate::cluster::Cluster;
use crate::compute::Batch;
use crate::layer::{Activity, Gradient};

impl Cluster {
    /// Gives every rank the first one's parameters.
    pub(crate) fn agree_on(&self, model: &mut dyn Parts) {
        if self.size() == 1 {
            return;
        }
        for part in Part::all(model.levels()) {
            for parameter in model.part_mut(part) {
                let mut values = parameter.values.to_vec();
                self.broadcast(bytemuck::cast_slice_mut(&mut values));
                refill(&mut parameter.values, &values);
            }
        }
    }
}

impl Gradients {
    /// Sums over the ranks, in one message that is built in `buffer`. A gradient that no rank has
    /// added to stays empty, and is not sent.
    pub(crate) fn pool(&mut self, cluster: &Cluster, buffer: &mut Vec<f32>) {
        if cluster.size() == 1 {
            return;
        }
        let uses =
            |gradient: &mut Gradient| [!gradient.sum.is_empty(), gradient.activity.is_some()];
        let mut users: SmallVec<[f32; 2], 64> =
            self.iter_mut().map(|gradient| uses(gradient).map(f32::from)).collect();
        cluster.sum(users.as_flattened_mut());
        for (gradient, &[sum, activity]) in self.iter_mut().zip(&users) {
            if sum > 0.0 {
                gradient.sum.expand();
            }
            if activity > 0.0 && gradient.activity.is_none() {
                let (inputs, outputs) = gradient.sum.shape();
                let (inputs, outputs) = (Batch::zeros(1, inputs), Batch::zeros(1, outputs));
                gradient.activity = Some(Activity { weight: 0.0, inputs, outputs });
            }
        }

        buffer.resize(
            self.iter_mut().flat_map(batches).map(|batch| batch.rows() * batch.width()).sum(),
            0.0,
        );
        self.each_place(buffer, |batch, place| {
            place
                .chunks_mut(batch.width())
                .enumerate()
                .for_each(|(row, out)| batch.read_row(row, out));
        });
        buffer.extend(self.activities().map(|activity| activity.weight));
        cluster.sum(buffer);
        let weights = self.each_place(buffer, |batch, place| refill(batch, place));
        self.activities().zip(weights).for_each(|(activity, weight)| activity.weight = *weight);
    }

    /// Shows `see` each batch with its place in `buffer`, and returns the rest of that.
    fn each_place<'b>(
        &mut self,
        buffer: &'b mut [f32],
        see: impl Fn(&mut Batch, &mut [f32]),
    ) -> &'b mut [f32] {
        self.iter_mut().flat_map(batches).fold(buffer, |buffer, batch| {
            let (place, rest) = buffer.split_at_mut(batch.rows() * batch.width());
            see(batch, place);
            rest
        })
    }

    fn activities(&mut self) -> impl Iterator<Item = &mut Activity> {
        self.iter_mut().filter_map(|gradient| gradient.activity.as_mut())
    }
}

fn batches(Gradient { sum, activity, .. }: &mut Gradient) -> impl Iterator<Item = &mut Batch> {
    let sum = if sum.is_empty() { None } else { Some(sum.expand()) };
    sum.into_iter()
        .chain(activity.iter_mut().flat_map(|sums| [&mut sums.inputs, &mut sums.outputs]))
}

fn refill(batch: &mut Batch, values: &[f32]) {
    *batch = Batch::from_row_major(batch.rows(), batch.width(), values);
}
