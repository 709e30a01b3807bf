//! The truck and the earthquake, against values worked out in double precision.

use approx::assert_relative_eq;

use super::house;

#[test]
fn an_earthquake_explains_the_truck_away() {
    let (net, jump) = (house::net([0.5, 0.5]).unwrap(), house::jumps(1).unwrap());
    let evidence = net.exact_log_likelihood(&jump).unwrap().mean.exp();
    assert_relative_eq!(evidence, 4.539992966891e-5, max_relative = 2e-6);

    let posterior = net.posterior(&jump).unwrap().probabilities;
    let (one, both_or_neither) = (0.4999546041923, 4.539580773595e-5);
    for (&found, expected) in posterior.iter().zip([both_or_neither, one, one, both_or_neither]) {
        assert_relative_eq!(found, expected, max_relative = 2e-6);
    }
    let truck_given_earthquake = posterior[3] / (posterior[2] + posterior[3]);
    assert_relative_eq!(truck_given_earthquake, 9.07916e-5, max_relative = 2e-6);
}
