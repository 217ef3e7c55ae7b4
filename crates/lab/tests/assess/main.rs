mod assessing;
